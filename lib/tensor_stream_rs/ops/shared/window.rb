# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Puts the settings of a convolution or a pool into the engine's form: NHWC, with four entries in each list.
    # @api private
    class Window
      def initialize(check, data_format)
        @check = check
        @channels_first = check.choice(data_format || "NHWC", "data_format", %w[NHWC NCHW]) == "NCHW"
      end

      # Gives the block NHWC images, and puts its result back into the caller's layout.
      # @yieldparam name [String, nil] the name for the block's result
      def slide(images, name)
        images = @check.ranked(images, 4..4)
        return yield(images, name) unless @channels_first

        TensorStream.transpose(yield(TensorStream.transpose(images, [0, 2, 3, 1]), nil), [0, 3, 1, 2], name: name)
      end

      # One Integer for both directions, a pair, or one for each axis.
      def steps(value, role)
        list = value.is_a?(Array) ? value : [value]
        list *= 2 if list.one?
        list = (list.size == 4) ? channels_last(list) : [1, *list, 1]
        return list if list.size == 4 && list.all?(Integer) && list.all?(1..) && list.values_at(0, 3) == [1, 1]

        @check.refuse("#{role} must be 1, 2 or 4 positive Integers, with 1 for the batch and the channels, not #{value.inspect}")
      end

      # nil when there is no dilation.
      def dilations(value) = steps(value || 1, "dilations").then { |list| list unless list.all?(1) }

      def padding(value, explicit: true)
        return @check.choice(value, "padding", %w[SAME VALID]) unless explicit && value.is_a?(Array)

        pairs = channels_last(value)
        valid = value.size == 4 && pairs.all? { |pair| pair in [Integer, Integer] } && pairs.flatten.all?(0..)
        return pairs if valid && pairs.values_at(0, 3).flatten.all?(0)

        @check.refuse("padding must be four pairs of margins, with [0, 0] for the batch and the channels, not #{value.inspect}")
      end

      def channels_last(list) = @channels_first ? list.values_at(0, 2, 3, 1) : list
    end
  end
end
