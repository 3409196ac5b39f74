# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # Most of TensorStream's functions of two operands force a literal into its partner's type through this method, so
    # `greater(ints, 0.5)` loses the fraction. Here {Literals} chooses the type.
    module CoercedOperands
      def apply_data_type_coercion(*operands)
        partner = operands.find { |operand| operand.is_a?(TensorStream::Tensor) }
        return super unless partner

        check_data_types(*operands)
        operands.map { |operand| Literals.operand_for(partner, operand) }
      end
    end

    # Among those functions, these can give a result that outgrows a narrow integer type, so `subtract(pixels, 128.0)`
    # would wrap. See {Literals.arithmetic_operand_for}.
    module ArithmeticOperands
      def add(left, right, name: nil) = super(*ArithmeticOperands.widen(left, right), name:)

      def sub(left, right, name: nil) = super(*ArithmeticOperands.widen(left, right), name:)

      def subtract(left, right, name: nil) = super(*ArithmeticOperands.widen(left, right), name:)

      def mul(left, right, name: nil) = super(*ArithmeticOperands.widen(left, right), name:)

      def pow(left, right, name: nil) = super(*ArithmeticOperands.widen(left, right), name:)

      def self.widen(left, right)
        return [left, Literals.arithmetic_operand_for(left, right)] if Literals.needs_int32?(left, right)
        return [Literals.arithmetic_operand_for(right, left), right] if Literals.needs_int32?(right, left)

        [left, right]
      end
    end

    # These functions leave a literal as float32 or int32 whatever its partner, so `multiply(float64_tensor, 0.1)`
    # rounds the 0.1.
    module UncoercedOperands
      # A literal of the default type would be rounded beside these, or would widen the result.
      UNUSUAL_TYPES = %i[float16 float64 uint64].freeze

      def multiply(*operands, **options) = super(*UncoercedOperands.match_types(operands), **options)

      def floor_div(*operands, **options) = super(*UncoercedOperands.match_types(operands), **options)

      def not_equal(*operands, **options) = super(*UncoercedOperands.match_types(operands), **options)

      def squared_difference(*operands, **options) = super(*UncoercedOperands.match_types(operands), **options)

      def assert_equal(*operands, **options) = super(*UncoercedOperands.match_types(operands), **options)

      def concat(values, axis, **options) = super(UncoercedOperands.match_types(values), axis, **options)

      def stack(values, **options) = super(UncoercedOperands.match_types(values), **options)

      def add_n(values, **options) = super(UncoercedOperands.match_types(values), **options)

      def where(condition, if_true = nil, if_false = nil, name: nil)
        super(condition, *UncoercedOperands.match_types([if_true, if_false]), name:)
      end

      # TensorStream's `div` does coerce, but in a division even a whole Float must stay a float.
      def div(left, right, name: nil)
        tensors = [left, right].grep(TensorStream::Tensor)
        return super unless tensors.size == 1

        operands = [left, right].map { |operand| Literals.operand_for(tensors.first, operand, exact: true) }
        _op(:div, *operands, name:)
      end

      # If one of `operands` is a tensor of an unusual type, gives that type to the literals among them.
      def self.match_types(operands)
        return operands unless operands.is_a?(Array)

        partner = operands.find do |operand|
          operand.is_a?(TensorStream::Tensor) && UNUSUAL_TYPES.include?(operand.data_type)
        end
        operands.map do |operand|
          (partner && Literals.type(operand)) ? Literals.operand_for(partner, operand, exact: true) : operand
        end
      end
    end
  end
end
