# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Helpers that more than one family of import rules includes.
    module Shared
      # What convolutions and pools share. The engine's windows slide over NHWC images, and its options have an entry
      # for each of those four axes.
      module Windows
        PADDING_NAMES = {"VALID" => "VALID", "SAME_UPPER" => "SAME", "SAME_LOWER" => "SAME_LOWER"}.freeze

        private

        # Gives the block ONNX's channels-first `x` as NHWC images, and puts its result back. A sequence becomes images
        # that are one pixel high.
        def as_images(x)
          raise Unsupported, "#{x.rank - 2} spatial axes" unless x.rank.between?(3, 4)

          channels_last = x.move_axis(1, -1)
          result = if x.rank == 4
            yield channels_last
          else
            yield(channels_last.unsqueeze([1])).squeeze([1])
          end
          result.move_axis(-1, 1)
        end

        def with_bias(sums, bias) = bias ? sums + bias.along(1, sums) : sums

        # ONNX's weights are [outputs, inputs, rows, columns], and our filters [rows, columns, inputs, outputs].
        def filter_from(weights)
          weights = weights.unsqueeze([2]) if known_shape(weights, "weights").size == 3
          weights.transpose([2, 3, 1, 0])
        end

        # The engine's options, from ONNX's attributes.
        def window_options(auto_pad: "NOTSET", pads: nil, strides: nil, dilations: nil)
          margins = explicit_margins(pads.to_a)
          unless [*strides, *dilations].all?(1..) && pads.to_a.all?(0..)
            raise FormatError, "its strides, dilations or pads are out of range"
          end

          padding = ["NOTSET", ""].include?(auto_pad) ? margins : choose(:auto_pad, auto_pad, PADDING_NAMES)
          {strides: per_nhwc_axis(strides), dilations: per_nhwc_axis(dilations), padding:}
        end

        # A list with a number for each spatial axis, as one for all four.
        def per_nhwc_axis(list, default = 1)
          spatial = ([default, default] + list.to_a).last(2)
          [default, *spatial, default]
        end

        # The length that a dilated window covers.
        def reach(taps, dilation) = (taps - 1) * dilation + 1

        # ONNX lists all the starts, and then all the ends.
        def explicit_margins(pads)
          raise FormatError, "it has an odd number of pads" if pads.size.odd?

          starts = per_nhwc_axis(pads.first(pads.size / 2), 0)
          ends = per_nhwc_axis(pads.last(pads.size / 2), 0)
          [starts, ends].transpose
        end

        # Splits the images' channels and the filter's last axis into groups, and joins the block's result for each.
        def in_groups(images, filter, count)
          return yield(images, filter, 0) if count == 1

          filters = outputs(:split, count, filter, count, 3)
          parts = outputs(:split, count, images, count, 3)
          concat(parts.each_with_index.map { |part, group| yield part, filters.fetch(group), group }, 3)
        end
      end
    end
  end
end
