# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Constant folding during one import. What would grow too much stays in the graph, to be computed by a run.
    class Folding
      # A fill or a broadcast above this many elements is cheaper to run than to keep.
      LARGEST_GROWTH = 1 << 16
      # The elements that all folds together may add, besides twice the weights'. A chain of them could double without end.
      BUDGET = 1 << 24
      # Shapes and axes are folded whatever is left of that, as rules need their values.
      LARGEST_SHAPE = 256

      # A value that is first built after its import gets a budget of its own.
      def self.current = Thread.current[:tensor_stream_rs_folding] || new

      def initialize
        @budget = BUDGET
      end

      def during(&) = FiberLocal.with(:tensor_stream_rs_folding, self, &)

      def allow_for(weight) = @budget += 2 * weight.size

      # Runs the block's ops in a graph of their own. A failure gives nil too, as the op may be in a branch that never runs.
      def fold(values)
        nodes = nil
        graph = TensorStream::Graph.new
        graph.numerics = :tensorflow
        graph.as_default { nodes = yield(*values.map { |value| value && NativeConstant.new(value.constant) }) }
        sizes = values.compact.map { |value| value.constant.size }
        largest = [nodes].flatten.map { |node| size_of(node) }.max.to_i
        growth = [largest - sizes.max.to_i, 0].max
        return if largest > LARGEST_GROWTH + 2 * sizes.sum || (growth > @budget && largest > LARGEST_SHAPE)

        @budget -= growth
        TensorStream::Session.new(:rust_evaluator).run(nodes, as: :tensor)
      rescue TensorStream::ValueError, TensorStream::InvalidArgumentError, TensorStream::Evaluator::EvaluatorExcecutionException
        nil
      end

      private

      # 0 if it is not known. A range of floats has no static shape, but its bounds tell its length nearly enough.
      def size_of(node)
        known = node.shape.shape&.then { |dims| Inference::Dims.product(dims) }
        return known.to_i if known || node.operation != :range

        first, limit, step = node.inputs.map { |bound| [bound.const_value].flatten.first }
        (limit - first).fdiv(step).then { |length| length.finite? ? length.ceil : 0 }
      end
    end
  end
end
