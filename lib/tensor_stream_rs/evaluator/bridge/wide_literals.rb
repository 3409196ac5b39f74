# frozen_string_literal: true

module TensorStreamRs
  class Bridge
    # An op with a literal that its type cannot hold, such as -1e9 beside float16, is computed in float64 and
    # rounded once. {Literals.beside} marks such literals.
    # @api private
    module WideLiterals
      # @param common [Array] the options that the node's outermost record must have
      # @yieldparam inputs [Array] the inputs to use
      # @yieldparam options [Array] the common options to use
      # @yieldreturn [Record] the op itself
      def self.around(node, inputs, common)
        return yield(inputs, common) if inputs.none? { |input| widens?(node, input) }

        inner = common.first(4)
        widened = inputs.map { |input| widens?(node, input) ? Record.new(:const, [], [:declared, :float64, :value, floats(input)]) : input }
        (node.data_type == :boolean) ? yield(widened, common) : Record.new(:cast, [yield(widened, inner)], common)
      end

      # A comparison rounds a subnormal literal, so that it equals an element that was written the same way.
      def self.widens?(node, input)
        misfit = input.options[:misfit] if input.is_a?(TensorStream::Operation)
        return false unless misfit
        return misfit == "range" if node.data_type == :boolean

        Inference::Types.float?(node.data_type) && !Inference.outputs?(node.operation)
      end

      def self.floats(literal) = TensorStream::Tensor.cast_dtype(literal.options[:value], :float64)
      private_class_method :floats
    end
  end
end
