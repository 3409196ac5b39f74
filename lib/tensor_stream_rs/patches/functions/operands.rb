# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # A literal is forced into its partner's type, so `ints * 0.5` gives zeros and `bytes < 256` is false; or it is left
    # as float32 beside a float64 tensor, so `x == 0.1` is false.
    module OperandLiterals
      def +(other) = super(Literals.arithmetic_operand_for(self, other))

      def -(other) = super(Literals.arithmetic_operand_for(self, other))

      def *(other) = super(Literals.arithmetic_operand_for(self, other))

      def **(other) = super(Literals.arithmetic_operand_for(self, other))

      def <(other) = super(Literals.operand_for(self, other))

      def <=(other) = super(Literals.operand_for(self, other))

      def >(other) = super(Literals.operand_for(self, other))

      def >=(other) = super(Literals.operand_for(self, other))

      def !=(other) = super(Literals.operand_for(self, other))

      def matmul(other) = super(Literals.operand_for(self, other))

      def dot(other) = super(Literals.operand_for(self, other))

      def /(other) = super(Literals.operand_for(self, other, exact: true))

      def ==(other) = super(OperandLiterals.widen([self, other]).last)

      # Gives literals the type of a partner that a default type would round or widen.
      def self.widen(operands)
        return operands unless operands.is_a?(Array)

        partner = operands.find { |operand| operand.is_a?(TensorStream::Tensor) && %i[float16 float64 uint64].include?(operand.data_type) }
        operands.map { |operand| (partner && Literals.type(operand)) ? Literals.operand_for(partner, operand, exact: true) : operand }
      end

      # The functions that convert their operands.
      module Coercion
        def apply_data_type_coercion(*operands)
          partner = operands.find { |operand| operand.is_a?(TensorStream::Tensor) }
          return super unless partner

          check_data_types(*operands)
          operands.map { |operand| Literals.operand_for(partner, operand) }
        end
      end

      # Those of them whose results can outgrow their operands.
      module Arithmetic
        def add(left, right, name: nil) = super(*Arithmetic.terms(left, right), name:)

        def sub(left, right, name: nil) = super(*Arithmetic.terms(left, right), name:)

        def subtract(left, right, name: nil) = super(*Arithmetic.terms(left, right), name:)

        def mul(left, right, name: nil) = super(*Arithmetic.terms(left, right), name:)

        def pow(left, right, name: nil) = super(*Arithmetic.terms(left, right), name:)

        def self.terms(left, right)
          [term(right, left), term(left, right)]
        end

        def self.term(partner, operand) = Literals.outgrows?(partner, operand) ? Literals.arithmetic_operand_for(partner, operand) : operand
      end

      # The functions that do not convert.
      module Functions
        def multiply(*operands, **options) = super(*OperandLiterals.widen(operands), **options)

        def floor_div(*operands, **options) = super(*OperandLiterals.widen(operands), **options)

        def not_equal(*operands, **options) = super(*OperandLiterals.widen(operands), **options)

        def squared_difference(*operands, **options) = super(*OperandLiterals.widen(operands), **options)

        def assert_equal(*operands, **options) = super(*OperandLiterals.widen(operands), **options)

        def concat(values, axis, **options) = super(OperandLiterals.widen(values), axis, **options)

        def stack(values, **options) = super(OperandLiterals.widen(values), **options)

        def add_n(values, **options) = super(OperandLiterals.widen(values), **options)

        def div(left, right, name: nil)
          partner, *others = [left, right].grep(TensorStream::Tensor)
          return super unless partner && others.empty?

          _op(:div, *[left, right].map { |operand| Literals.operand_for(partner, operand, exact: true) }, name: name)
        end

        def where(condition, true_t = nil, false_t = nil, name: nil)
          super(condition, *OperandLiterals.widen([true_t, false_t]), name: name)
        end
      end
    end

    # With a literal on the left, `/` multiplies, a fraction is lost against integers, and without `op_patch`
    # a number raises for want of `coerce`.
    module ReflectedOperators
      # @return [Array(TensorStream::Tensor, TensorStream::Tensor)] `number` as a tensor, and this one
      def coerce(number) = [Literals.operand_for(self, number, exact: true), self]

      # TensorStream always defines this one.
      module Arrays
        def /(other)
          meets_floats = other.is_a?(TensorStream::Tensor) && Inference::Types.float?(other.data_type)
          (meets_floats ? Literals.operand_for(other, self) : TensorStream.convert_to_tensor(self)) / other
        end
      end

      # For `op_patch`, whether it is loaded yet or not. Every sum in the process then passes through here,
      # so these call Ruby's own methods directly.
      module Patched
        def +(other) = other.is_a?(TensorStream::Tensor) ? Literals.arithmetic_operand_for(other, self) + other : _tensor_stream_add_orig(other)

        def -(other) = other.is_a?(TensorStream::Tensor) ? Literals.arithmetic_operand_for(other, self) - other : _tensor_stream_sub_orig(other)

        def *(other) = other.is_a?(TensorStream::Tensor) ? Literals.arithmetic_operand_for(other, self) * other : _tensor_stream_mul_orig(other)

        def %(other) = other.is_a?(TensorStream::Tensor) ? Literals.operand_for(other, self) % other : _tensor_stream_mod_orig(other)

        def **(other) = other.is_a?(TensorStream::Tensor) ? Literals.arithmetic_operand_for(other, self)**other : _tensor_stream_pow_orig(other)

        def /(other) = other.is_a?(TensorStream::Tensor) ? Literals.operand_for(other, self, exact: true) / other : _tensor_stream_div_orig(other)
      end
    end
  end
end
