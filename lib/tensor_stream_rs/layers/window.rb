# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # The base of convolutions and pools, which slide a window over images of shape `[batch, height, width, channels]`.
    # A sequence is treated as an image of height 1.
    # @api private
    class Window < Layer
      private

      # `[height, width]`, from that or from one Integer for both.
      def pair(value, role)
        both_axes(value).map { |length| count(length, role) }
      end

      def both_axes(value)
        (value in [_, _]) ? value : [value, value]
      end

      # The padding as the ops take it: "SAME", "VALID", or `[before, after]` for each of the four axes.
      def margins(padding)
        if [padding].flatten.all? { |margin| margin.is_a?(Integer) && margin >= 0 }
          spatial = both_axes(padding).map { |margin| [margin, margin] }
          return [[0, 0], *spatial, [0, 0]]
        end

        word = %w[SAME VALID].find { |known| known.casecmp?(padding.to_s) }
        word || refuse("needs :same, :valid or a margin for padding, not #{padding.inspect}")
      end

      # A sequence's padding, as that of an image of height 1.
      def along_width(padding)
        padding.is_a?(Integer) ? [0, padding] : padding
      end

      # Applies the block, which takes images, to sequences. Their mask follows the windows.
      # @param extent [Integer] how many steps a window spans
      def as_image(input, extent:, stride:, padding:)
        x = floats(input, rank: 3)
        mask = mask_of(x)
        images = TF.expand_dims(zero_padding(x, mask), 1)
        result = TF.squeeze(yield(images), [1])
        return result unless mask

        result_mask = window_mask(mask, extent, stride, padding)
        with_mask(with_padding_check(result, mask, extent, stride, padding), result_mask)
      end

      # Makes the run raise for padding that would change what the windows see. Any window would see padding between
      # real steps. Padding before them also shifts strided windows, and takes the place of a margin.
      def with_padding_check(result, mask, extent, stride, padding)
        may_lead = stride == 1 && [0, extent - 1].include?(total_margin(padding))
        return result if may_lead && extent == 1

        real = TF.cast(mask, :float32)
        restarts = TF.reduce_sum(TF.maximum(real[0.., 1..] - real[0.., ...-1], 0.0), 1)
        is_harmless = may_lead ? restarts + real[0.., 0] <= 1 : restarts <= 0
        wanted = may_lead ? "before or after the real steps, not between them" : "after the real steps"
        # An export has no checks, so there the NaN reaches the outputs of that row.
        zero_or_nan = TF.log(TF.cast(is_harmless, :float32) * 2 - 1)
        checked = TF.check_numerics(zero_or_nan, "#{self.class.name} takes padding only #{wanted}")
        result + TF.cast(checked, result.dtype)[0.., nil, nil]
      end

      def total_margin(padding) = padding.is_a?(Array) ? padding.fetch(2).sum : 0

      # The mask of the result: true for the windows that a sequence would also have without its padding steps.
      def window_mask(mask, extent, stride, padding)
        if padding == "SAME"
          return mask if stride == 1

          refuse("cannot take padded sequences with :same and strides, as its windows would depend on the padding; " \
            "give a margin")
        end
        margin = total_margin(padding)
        keeps_length = stride == 1 && margin == extent - 1
        return mask if keeps_length

        # With both margins moved to the front, a window is real exactly if it covers no padding step.
        is_padding = TF.pad(TF.cast(~mask, :float32), [[0, 0], [margin, 0]])
        covers_padding = TF.nn.max_pool(is_padding[0.., nil, 0.., nil], [1, extent], [1, stride], "VALID")
        TF.equal(covers_padding[0.., 0, 0.., 0], 0)
      end
    end
  end
end
