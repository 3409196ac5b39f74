# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # The mean of each channel, over a whole image or sequence. Padding does not count.
    class GlobalAvgPool < Layer
      # @return [TensorStream::Tensor] `[batch, channels]`
      def call(input)
        x = floats(input)
        rank = x.shape.ndims
        refuse("takes images or sequences, not shape #{x.shape.shape.inspect}") unless rank && rank > 2

        axes = (1...rank - 1).to_a
        mask = mask_of(x)
        mask ? pool_real_steps(x, mask, axes) : pool(x, axes)
      end

      private

      def pool(x, axes) = TF.reduce_mean(x, axes)

      def pool_real_steps(x, mask, axes)
        wide = Precision.widen(x)
        is_real = TF.expand_dims(TF.cast(mask, wide.dtype), -1)
        steps = TF.reduce_sum(is_real, axes)
        total = TF.reduce_sum(zero_padding(wide, mask), axes)
        Precision.narrow(total / TF.maximum(steps, 1), like: x)
      end
    end

    # The largest value of each channel, over a whole image or sequence. Padding does not count.
    class GlobalMaxPool < GlobalAvgPool
      private

      def pool(x, axes) = TF.reduce_max(x, axes)

      # A sequence that is all padding gives zeros.
      def pool_real_steps(x, mask, axes)
        is_real = TF.expand_dims(mask, -1)
        lowest = TF.zeros_like(x) - Float::INFINITY
        largest = TF.reduce_max(TF.where(is_real, x, lowest), axes)
        has_steps = TF.reduce_any(is_real, axes)
        TF.where(has_steps, largest, TF.zeros_like(largest))
      end
    end
  end
end
