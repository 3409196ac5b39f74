# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream's tensors lack `&`, `|`, `^` and `~`. These are logical on booleans, and bitwise on integers.
    module LogicOperators
      def &(other) = LogicOperators.build(:&, self, other, logical: :logical_and, bitwise: :bitwise_and)

      def |(other) = LogicOperators.build(:|, self, other, logical: :logical_or, bitwise: :bitwise_or)

      def ^(other) = LogicOperators.build(:^, self, other, logical: :not_equal, bitwise: :bitwise_xor)

      def ~
        integer_range = Literals::RANGES[Inference::Types.canonical(data_type)]
        return TensorStream.logical_not(self) unless integer_range

        is_unsigned = integer_range.begin.zero?
        all_bits_set = is_unsigned ? integer_range.end - 1 : -1
        self ^ all_bits_set
      end

      def self.build(operator, left, right, logical:, bitwise:)
        check = Ops::Arguments.new(operator)
        if Inference::Types.integer?(left.data_type)
          right = Literals.operand_for(left, right)
          TensorStream._op(bitwise, left, check.integer(right, "each operand"))
        else
          TensorStream._op(logical, check.boolean(left, "each operand"), check.boolean(right, "each operand"))
        end
      end
    end
  end
end
