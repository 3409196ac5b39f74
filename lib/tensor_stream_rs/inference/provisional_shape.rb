# frozen_string_literal: true

module TensorStreamRs
  module Inference
    # A shape that is derived from what was declared for a placeholder or a variable. A checkpoint may yet contradict it,
    # so it is never folded to a constant.
    class ProvisionalShape < TensorStream::TensorShape
      # Within the block, such shapes are not `known?`.
      def self.hidden(&) = BuildContext.with(trust_provisional_shapes: false, &)

      def known? = BuildContext.current.trust_provisional_shapes && super
    end
  end
end
