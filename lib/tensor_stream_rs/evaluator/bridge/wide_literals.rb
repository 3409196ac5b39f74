# frozen_string_literal: true

module TensorStreamRs
  class Bridge
    # An op with a literal that its type cannot hold, such as -1e9 beside float16, is computed in float64 and
    # rounded once. {Literals.operand_for} marks such literals.
    # @api private
    module WideLiterals
      def self.among?(node, inputs) = inputs.any? { |input| widens?(node, input) }

      # The op with those literals in float64, and then a cast to its own type, which a comparison does not need.
      def self.record(node, inputs, options)
        op = node.operation.to_sym
        widened = inputs.map { |input| widens?(node, input) ? in_float64(input) : input }
        return Record.new(op, widened, NodeOptions.for_result(node).merge(options)) if node.data_type == :boolean

        wide_result = Record.new(op, widened, NodeOptions.for_helper(node).merge(options))
        Record.new(:cast, [wide_result], NodeOptions.for_result(node))
      end

      # A comparison rounds a subnormal literal, so that it equals an element that was written the same way.
      def self.widens?(node, input)
        misfit = input.options[:misfit] if input.is_a?(TensorStream::Operation)
        return false unless misfit
        return misfit == "range" if node.data_type == :boolean

        Inference::Types.float?(node.data_type) && !Inference.outputs?(node.operation)
      end

      def self.in_float64(literal)
        value = TensorStream::Tensor.cast_dtype(literal.options[:value], :float64)
        Record.new(:const, [], {declared: :float64, value:})
      end
      private_class_method :in_float64
    end
  end
end
