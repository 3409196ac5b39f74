# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # What convolutions and pools share: images are `[batch, height, width, channels]`, and sequences are images of height 1.
    # @api private
    class Window < Layer
      private

      def pair(value, role)
        lengths = (value in [_, _]) ? value : [value, value]
        lengths.map { |length| count(length, role) }
      end

      # "SAME", "VALID", or the margins of each axis.
      def margins(padding)
        if [padding].flatten.all? { |margin| margin.is_a?(Integer) && margin >= 0 }
          return [[0, 0], *((padding in [_, _]) ? padding : [padding] * 2).map { |margin| [margin, margin] }, [0, 0]]
        end

        %w[SAME VALID].find { |word| word.casecmp?(padding.to_s) } ||
          refuse("needs :same, :valid or a margin for padding, not #{padding.inspect}")
      end

      def along_width(value, height) = value.is_a?(Integer) ? [height, value] : value

      # Applies the block, which takes images, to sequences. Their mask follows the windows.
      # @param extent [Integer] how many steps a window spans
      def as_image(input, extent:, stride:, padding:)
        x = floats(input, rank: 3)
        mask = mask_of(x)
        result = TF.squeeze(yield(TF.expand_dims(zero_padding(x, mask), 1)), [1])
        with_mask(result, mask && window_mask(mask, extent, stride, padding))
      end

      # The windows that each sequence would have without its padding.
      def window_mask(mask, extent, stride, padding)
        if padding == "SAME"
          return mask if stride == 1

          refuse("cannot take padded sequences with :same and strides, as its windows would depend on the padding; give a margin")
        end
        margin = padding.is_a?(Array) ? padding.fetch(2).sum : 0
        return mask if stride == 1 && margin == extent - 1

        is_padding = TF.pad(TF.cast(~mask, :float32), [[0, 0], [margin, 0]])
        TF.equal(TF.nn.max_pool(is_padding[0.., nil, 0.., nil], [1, extent], [1, stride], "VALID")[0.., 0, 0.., 0], 0)
      end
    end
  end
end
