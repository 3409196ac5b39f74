# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # The private methods with which a {Layer} reads and hands on the masks of padded sequences.
    # @api private
    module Padding
      # @type instance: Layer

      private

      # Which steps of `sequences` are real, and not padding.
      # @return [TensorStream::Tensor, nil] booleans, without the last axis; nil if no mask has reached it
      def mask_of(sequences)
        mask = Masks.of(sequences)
        return mask unless mask.is_a?(Masks::Lost)

        refuse("cannot tell which steps are padding, as their mask does not pass through #{mask.operation}; " \
          "give that result a mask, or nil, with with_mask")
      end

      # Tells the layers that follow which steps of `sequences` are real.
      # @param mask [TensorStream::Tensor, nil] as {#mask_of} gives it
      # @return [TensorStream::Tensor] the same values
      def with_mask(sequences, mask)
        return sequences unless mask || Masks.of(sequences)

        Masks.attach(TF.identity(sequences), mask)
      end

      # Sets the steps that are padding to zero. Multiplying by the mask would let a NaN through.
      def zero_padding(sequences, mask)
        return sequences unless mask

        TF.where(TF.expand_dims(mask, -1), sequences, TF.zeros_like(sequences))
      end
    end
  end
end
