# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # Takes float16 to float32 and back. Float16 ends at 65,504, which a sum or a count over a batch soon passes.
    # Neither function adds a node for any other type.
    # @api private
    module Precision
      def self.widen(tensor)
        (tensor.dtype == :float16) ? TF.cast(tensor, :float32) : tensor
      end

      # Rounds `tensor` to float16 if `like` has that type.
      def self.narrow(tensor, like:)
        (like.dtype == :float16) ? TF.cast(tensor, :float16) : tensor
      end
    end
  end
end
