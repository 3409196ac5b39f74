# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # The constant tensors of an exported model, which ONNX calls initializers.
    class Initializers
      # @return [Array<Hash>] a message for each one that a node has read
      attr_reader :messages

      def initialize(names)
        @names = names
        @messages = []
        @by_node = {}.compare_by_identity
        @session = TensorStream::Session.new(:rust_evaluator)
      end

      # @return [Term] which is added to the model only if a node reads it
      def constant(tensor, wanted_name)
        Term.new(tensor.dtype, tensor.shape, tensor) do
          name = @names.claim(wanted_name)
          @messages << Onnx::Messages.tensor(tensor, name)
          name
        end
      end

      # @return [Term] the present value of a constant or a variable
      def value_of(node)
        @by_node[node] ||= constant(read(node), node.options[:var_name] || node.name)
      end

      private

      # Under :ruby numerics every float is held as a double, so it is cast to its declared type.
      def read(node)
        held = @session.run(node, as: :tensor)
        declared = Inference::Types.canonical(node.data_type)
        return held unless Inference::Types.float?(held.dtype) && Inference::Types.float?(declared)

        narrowed = held.cast(declared)
        # A literal may overflow, since the op that reads it takes it as a float64.
        if !LiteralLoss.of(node) && overflowed?(held, narrowed)
          raise Unsupported, "it holds a number that is too large for #{declared}"
        end

        narrowed
      end

      def overflowed?(wide, narrow)
        return false if wide.dtype == narrow.dtype
        # The quick native test settles nearly every case.
        return false if narrow.allclose?(wide, rtol: 1e-3, atol: 1e-7)

        pairs = wide.reshape(-1).to_a.zip(narrow.reshape(-1).to_a)
        pairs.any? { |before, after| before.finite? && after.infinite? }
      end
    end
  end
end
