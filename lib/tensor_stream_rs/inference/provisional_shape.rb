# frozen_string_literal: true

module TensorStreamRs
  module Inference
    # A static shape that follows from what the user declared for a placeholder or a variable.
    #
    # A checkpoint may yet contradict the declaration, so such a shape must never be folded to a constant.
    class ProvisionalShape < TensorStream::TensorShape
      # Within the block these shapes are not `known?`, which stops TensorStream's functions from folding them.
      def self.hidden(&)
        BuildContext.with(trust_provisional_shapes: false, &)
      end

      def known?
        BuildContext.current.trust_provisional_shapes && super
      end
    end
  end
end
