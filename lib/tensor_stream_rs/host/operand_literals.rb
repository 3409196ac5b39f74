# frozen_string_literal: true

require_relative "../literals"

module TensorStreamRs
  module Host
    # A literal is forced into its partner's type, so `ints * 0.5` gives zeros and `bytes < 256` is false; or it is left
    # as float32 beside a float64 tensor, so `x == 0.1` is false.
    module OperandLiterals
      def +(other) = super(Literals.term(self, other))

      def -(other) = super(Literals.term(self, other))

      def *(other) = super(Literals.term(self, other))

      def **(other) = super(Literals.term(self, other))

      def <(other) = super(Literals.beside(self, other))

      def <=(other) = super(Literals.beside(self, other))

      def >(other) = super(Literals.beside(self, other))

      def >=(other) = super(Literals.beside(self, other))

      def !=(other) = super(Literals.beside(self, other))

      def matmul(other) = super(Literals.beside(self, other))

      def dot(other) = super(Literals.beside(self, other))

      def /(other) = super(Literals.beside(self, other, exact: true))

      def ==(other) = super(OperandLiterals.widen([self, other]).last)

      TensorStream::TensorMixins.prepend(self)

      # Gives literals the type of a partner that a default type would round or widen.
      def self.widen(operands)
        return operands unless operands.is_a?(Array)

        partner = operands.find { |operand| operand.is_a?(TensorStream::Tensor) && %i[float16 float64 uint64].include?(operand.data_type) }
        operands.map { |operand| (partner && Literals.type(operand)) ? Literals.beside(partner, operand, exact: true) : operand }
      end

      # The functions that convert their operands.
      module Coercion
        def apply_data_type_coercion(*operands)
          partner = operands.find { |operand| operand.is_a?(TensorStream::Tensor) }
          return super unless partner

          check_data_types(*operands)
          operands.map { |operand| Literals.beside(partner, operand) }
        end

        TensorStream::Utils.prepend(self)
      end

      # Those of them whose results can outgrow their operands.
      module Arithmetic
        def add(left, right, name: nil) = super(*Arithmetic.terms(left, right), name:)

        def sub(left, right, name: nil) = super(*Arithmetic.terms(left, right), name:)

        def subtract(left, right, name: nil) = super(*Arithmetic.terms(left, right), name:)

        def mul(left, right, name: nil) = super(*Arithmetic.terms(left, right), name:)

        def pow(left, right, name: nil) = super(*Arithmetic.terms(left, right), name:)

        def self.terms(left, right)
          [[right, left], [left, right]].map { |partner, operand| Literals.outgrows?(partner, operand) ? Literals.term(partner, operand) : operand }
        end

        TensorStream::Ops.prepend(self)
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

          _op(:div, *[left, right].map { |operand| Literals.beside(partner, operand, exact: true) }, name: name)
        end

        def where(condition, true_t = nil, false_t = nil, name: nil)
          super(condition, *OperandLiterals.widen([true_t, false_t]), name: name)
        end

        TensorStream::Ops.prepend(self)
      end

      # The one such function of `TensorStream.nn`.
      module Biases
        def bias_add(value, bias, **options)
          super(value, value.is_a?(TensorStream::Tensor) ? Literals.beside(value, bias) : bias, **options)
        end

        TensorStream::NN.singleton_class.prepend(self)
      end

      # A literal that is assigned to a float variable.
      module Assignments
        def assign(value, **options) = super(assignable(value), **options)

        def assign_add(value, **options) = super(assignable(value), **options)

        def assign_sub(value) = super(assignable(value))

        private

        def assignable(value)
          may_hold_integers = data_type == :float32 && Inference::Types.loose?(self)
          (Inference::Types.float?(data_type) && !may_hold_integers && Literals.type(value)) ? Literals.beside(self, value) : value
        end

        TensorStream::Variable.prepend(self)
      end
    end
  end
end
