# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # Logic on booleans, and on the bits of integers.
    module LogicOperators
      def &(other) = LogicOperators.build(:&, self, other, :logical_and, :bitwise_and)

      def |(other) = LogicOperators.build(:|, self, other, :logical_or, :bitwise_or)

      def ^(other) = LogicOperators.build(:^, self, other, :not_equal, :bitwise_xor)

      def ~
        range = Literals::RANGES[Inference::Types.canonical(data_type)]
        return TensorStream.logical_not(self) unless range

        self ^ (range.min.zero? ? range.max : -1)
      end

      def self.build(operator, left, right, logical, bitwise)
        check = Ops::Arguments.new(operator)
        if Inference::Types.integer?(left.data_type)
          return TensorStream._op(bitwise, left, check.integer(Literals.operand_for(left, right), "each operand"))
        end

        TensorStream._op(logical, check.boolean(left, "each operand"), check.boolean(right, "each operand"))
      end
    end
  end
end
