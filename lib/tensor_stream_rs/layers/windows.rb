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

      def as_image(input) = TF.squeeze(yield(TF.expand_dims(floats(input, rank: 3), 1)), [1])
    end
  end
end
