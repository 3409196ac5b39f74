# frozen_string_literal: true

require_relative "../literals"

module TensorStreamRs
  module Host
    # A literal is forced into its partner's type, so `ints * 0.5` gives zeros; or it is left as float32 beside
    # a float64 tensor, so `x == 0.1` is false.
    module OperandLiterals
      %i[+ - * ** < <= > >= != matmul dot].each do |operator|
        define_method(operator) { |other| super(Literals.beside(self, other)) }
      end

      def /(other) = super(Literals.beside(self, other, exact: true))

      def ==(other) = super(OperandLiterals.widen([self, other]).last)

      TensorStream::TensorMixins.prepend(self)

      # Gives literals the type of a partner that a default type would round or widen.
      def self.widen(operands)
        partner = operands.find { |operand| operand.is_a?(TensorStream::Tensor) && %i[float16 float64].include?(operand.data_type) }
        operands.map { |operand| (partner && Literals.type(operand)) ? Literals.beside(partner, operand) : operand }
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

      # The functions that do not.
      module Functions
        %i[multiply floor_div not_equal squared_difference assert_equal].each do |function|
          define_method(function) { |left, right, **options| super(*OperandLiterals.widen([left, right]), **options) }
        end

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

      # A literal that is assigned to a float variable.
      module Assignments
        %i[assign assign_add assign_sub].each do |method|
          define_method(method) do |value, **options|
            may_hold_integers = data_type == :float32 && DeclaredTypes.loose?(self)
            convert = Inference::Types.float?(data_type) && !may_hold_integers && Literals.type(value)
            super(convert ? Literals.beside(self, value) : value, **options)
          end
        end

        TensorStream::Variable.prepend(self)
      end
    end
  end
end
