# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # Replacements for two of the Ruby evaluator's ops.
    module RubyEvaluatorOps
      # Its own cannot read a constant that holds a {Tensor}.
      def self.const(node)
        value = node.options[:value]
        value.is_a?(Tensor) ? value.to_a : value
      end

      # Its own handles only a vector, so no embedding table could train there.
      # @return [Array] zeros of the table's `shape`, with each row of `grad` added to the row that `indices` names
      def self.gather_grad(node, grad, indices, shape)
        axis = node.options[:axis] || 0
        raise TensorStream::ValueError, "the Ruby evaluator gathers only along axis 0" unless axis.eql?(0)

        zero = TensorStream::Tensor.cast_dtype(0, node.data_type)
        row_size = shape.drop(1).reduce(1, :*)
        sums = Array.new(shape[0]) { Array.new(row_size, zero) }
        terms = [grad].flatten
        [indices].flatten.each_with_index do |index, position|
          row = sums.fetch(index)
          row_size.times { |column| row[column] += terms[position * row_size + column] }
        end
        TensorStream::TensorShape.reshape(sums, shape)
      end
    end

    # The Ruby evaluator asserts that a result has its static shape. That cannot hold for an empty tensor, whose nested
    # Arrays lose their inner lengths, nor after a checkpoint changes a variable's shape. Such a node forgets its shape.
    module ShapeAssertion
      def invoke(node, context)
        result = super
        if ShapeAssertion.may_differ?(node.shape) && shape_eval(result) != node.shape.shape
          # Not through the setter, which would drop the graph's plans though the computation is the same.
          node.instance_variable_set(:@shape, TensorStream::TensorShape.new(nil))
        end
        result
      end

      def self.may_differ?(shape)
        return false unless shape&.known?

        shape.is_a?(Inference::ProvisionalShape) || shape.shape.include?(0)
      end
    end
  end
end
