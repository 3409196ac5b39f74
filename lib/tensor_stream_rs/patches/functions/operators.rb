# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream's operators force a literal into the tensor's type, so `ints * 0.5` gives zeros and `bytes < 256` is
    # false. `==` does the opposite, and leaves it float32, so `float64_tensor == 0.1` is false. Here {Literals} chooses
    # the literal's type before TensorStream sees it.
    module Operators
      def +(other) = super(Literals.arithmetic_operand_for(self, other))

      def -(other) = super(Literals.arithmetic_operand_for(self, other))

      def *(other) = super(Literals.arithmetic_operand_for(self, other))

      def **(other) = super(Literals.arithmetic_operand_for(self, other))

      def /(other) = super(Literals.operand_for(self, other, exact: true))

      def <(other) = super(Literals.operand_for(self, other))

      def <=(other) = super(Literals.operand_for(self, other))

      def >(other) = super(Literals.operand_for(self, other))

      def >=(other) = super(Literals.operand_for(self, other))

      def !=(other) = super(Literals.operand_for(self, other))

      def ==(other) = super(UncoercedOperands.match_types([self, other]).last)

      def matmul(other) = super(Literals.operand_for(self, other))

      def dot(other) = super(Literals.operand_for(self, other))
    end
  end
end
