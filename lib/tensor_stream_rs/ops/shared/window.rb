# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Checks the settings of a convolution or a pool, and puts them into the engine's form: NHWC (batch, height, width,
    # channels), with an entry for each of those axes in every list.
    # @api private
    class Window
      def initialize(check, data_format)
        @check = check
        @channels_first = check.choice(data_format || "NHWC", "data_format", %w[NHWC NCHW]) == "NCHW"
      end

      # Gives the block NHWC images, and puts its result back into the caller's layout.
      # @yieldparam name [String, nil] the name for the block's result; nil if a transpose follows, which takes the name
      def in_nhwc(images, name)
        images = @check.ranked(images, 4..4)
        return yield(images, name) unless @channels_first

        nhwc_images = TF.transpose(images, [0, 2, 3, 1])
        nhwc_result = yield(nhwc_images, nil)
        TF.transpose(nhwc_result, [0, 3, 1, 2], name:)
      end

      # Strides, dilations or a window's size as `[1, height, width, 1]`.
      # @param value [Integer, Array<Integer>] one Integer for both directions, a pair, or one for each axis
      def per_axis(value, role)
        given = value.is_a?(Array) ? value : [value]
        given *= 2 if given.one?
        list = (given.size == 4) ? channels_last(given) : [1, *given, 1]
        return list if list.all?(Integer) && list.all?(&:positive?) && (list in [1, _, _, 1])

        wanted = "1, 2 or 4 positive Integers, with 1 for the batch and the channels"
        @check.refuse("#{role} must be #{wanted}, not #{value.inspect}")
      end

      # nil when there is no dilation.
      def dilations(value)
        list = per_axis(value || 1, "dilations")
        list unless list.all?(1)
      end

      # "SAME" or "VALID", or if `explicit` allows it, a pair of margins for each axis.
      def padding(value, explicit: true)
        return @check.choice(value, "padding", %w[SAME VALID]) unless explicit && value.is_a?(Array)

        pairs = channels_last(value)
        return pairs if value.size == 4 && valid_margins?(pairs)

        wanted = "four pairs of margins, with [0, 0] for the batch and the channels"
        @check.refuse("padding must be #{wanted}, not #{value.inspect}")
      end

      # Reorders a list with an entry for each axis from the caller's layout to NHWC.
      def channels_last(list)
        return list unless @channels_first

        [list[0], list[2], list[3], list[1]]
      end

      private

      def valid_margins?(pairs)
        return false unless pairs.all? { |pair| pair in [Integer, Integer] }

        batch, _height, _width, channels = pairs
        batch == [0, 0] && channels == [0, 0] && pairs.flatten.none?(&:negative?)
      end
    end
  end
end
