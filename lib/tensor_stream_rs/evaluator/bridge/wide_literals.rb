# frozen_string_literal: true

module TensorStreamRs
  class Bridge
    # Handles an op with a literal that its type cannot hold, such as `float16_tensor * -1e9`. The op is computed in
    # float64 and rounded once. {LiteralLoss} marks such literals when the op is built.
    # @api private
    module WideLiterals
      class << self
        def among?(node, inputs)
          inputs.any? { |input| widens?(node, input) }
        end

        # The op with those literals in float64, and then a cast to its own type, which a comparison does not need.
        def record(node, inputs, options)
          op = node.operation.to_sym
          widened = inputs.map { |input| widens?(node, input) ? in_float64(input) : input }
          return Record.new(op, widened, NodeOptions.for_result(node).merge(options)) if node.data_type == :boolean

          wide_result = Record.new(op, widened, NodeOptions.for_helper(node).merge(options))
          Record.new(:cast, [wide_result], NodeOptions.for_result(node))
        end

        # Whether `input` is a literal that makes `node` compute in float64.
        def widens?(node, input)
          loss = LiteralLoss.of(input) if input.is_a?(TensorStream::Operation)
          return false unless loss
          # A comparison lets a subnormal literal round, so that it equals an element that was written the same way.
          return loss == LiteralLoss::RANGE if node.data_type == :boolean

          Inference::Types.float?(node.data_type) && !Inference.outputs?(node.operation)
        end

        private

        def in_float64(literal)
          value = TensorStream::Tensor.cast_dtype(literal.options[:value], :float64)
          Record.new(:const, [], {declared: :float64, value:})
        end
      end
    end
  end
end
