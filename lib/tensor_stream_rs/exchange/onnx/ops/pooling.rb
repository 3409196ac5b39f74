# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Pools over one to three axes, and global pools.
      class Pooling < Importer
        include Shared::Padding
        include Shared::Volumes
        include Shared::Windows

        # `storage_order` concerns only the indices, an output that is not supported.
        define "MaxPool" do |x, kernel_shape:,
          auto_pad: "NOTSET", pads: nil, strides: nil, dilations: nil, ceil_mode: 0, storage_order: 0|

          window = {kernel_shape:, ceil_mode:, auto_pad:, pads:, strides:, dilations:}
          next pool_volumes("MaxPool", x, **window) if volumes?(x)

          options = pool_options(window)
          as_images(x) do |images|
            floats = x.float? ? images : images.cast(:float32)
            op(:max_pool, floats, **options).cast(x.dtype)
          end
        end

        define "AveragePool" do |x, kernel_shape:,
          auto_pad: "NOTSET", pads: nil, strides: nil, dilations: nil, ceil_mode: 0, count_include_pad: 0|

          window = {kernel_shape:, ceil_mode:, auto_pad:, pads:, strides:, dilations:}
          next average_volumes(x, count_include_pad, window) if volumes?(x)

          options = pool_options(window)
          as_images(x) do |images|
            count_include_pad.zero? ? op(:avg_pool, images, **options) : average_with_padding(images, options)
          end
        end

        # A window's sum is a depthwise convolution with ones.
        define "LpPool" do |x, kernel_shape:,
          auto_pad: "NOTSET", pads: nil, strides: nil, dilations: nil, ceil_mode: 0, p: 2|

          window = {kernel_shape:, ceil_mode:, auto_pad:, pads:, strides:, dilations:}
          next pool_volumes("LpPool", x, p:, **window) if volumes?(x)

          options = pool_options(window)
          as_images(x) do |images|
            ones = Value.from(1, x.dtype).expand([*options[:ksize][1, 2], images.size(3), 1])
            p_norm(images, p) { |powers| op(:depthwise_conv2d, powers, ones, **options.except(:ksize)) }
          end
        end

        define("GlobalAveragePool") { |x| reduce_spatial(x, :mean) }
        define("GlobalMaxPool") { |x| reduce_spatial(x, :reduce_max) }
        define("GlobalLpPool") { |x, p: 2| p_norm(x, p) { |powers| reduce_spatial(powers, :sum) } }

        private

        def reduce_spatial(x, name)
          x.reduce(name, (2...x.rank).to_a, keepdims: true)
        end

        # `ceil_mode` applies only to explicit padding.
        def pool_options(window)
          options = window_options(**window.except(:kernel_shape, :ceil_mode))
          ceil_mode = window[:ceil_mode] == 1 && options[:padding].is_a?(Array)
          options.merge(ksize: per_nhwc_axis(window[:kernel_shape]), ceil_mode:)
        end

        # ONNX's reference counts what a last window overhangs as padding, and ONNX Runtime does not. PyTorch sides with
        # the latter, but it has no dilated average, so nothing tells which a model with one means.
        def average_volumes(x, count_include_pad, window)
          if count_include_pad == 1 && window[:ceil_mode] == 1 && window[:dilations]&.any?(2..)
            raise Unsupported, "three axes, dilations, ceil_mode and count_include_pad together"
          end

          pool_volumes("AveragePool", x, count_include_pad:, **window)
        end

        # The block sums the powers.
        def p_norm(x, power)
          sums = yield map(:pow, map(:abs, x), power)
          map(:pow, sums, 1.0 / power)
        end

        # The padding counts as zeros, but what a last window overhangs beyond it does not.
        def average_with_padding(images, options)
          padding = options[:padding]
          return op(:avg_pool, images, **options) if padding == "VALID" || [padding].flatten.all?(0)

          margins = padding.is_a?(String) ? same_margins(images, options) : padding
          pooled = op(:avg_pool, padded(images, margins), **options, padding: "VALID")
          return pooled unless options[:ceil_mode]

          # No window may start in the padding at the end.
          [1, 2].reduce(pooled) do |kept, axis|
            last_start = images.size(axis) + margins[axis].first - 1
            kept.slice(axis, 0, last_start / options[:strides][axis] + 1)
          end
        end

        # What "SAME" or "SAME_LOWER" padding adds to each axis.
        def same_margins(images, options)
          spatial = [1, 2].map do |axis|
            length = images.size(axis)
            stride = options[:strides][axis]
            window = reach(options[:ksize][axis], options[:dilations][axis])
            last_start = (length - 1) / stride * stride
            total = map(:max, last_start + window - length, 0)
            smaller_first = [total / 2, (total + 1) / 2]
            (options[:padding] == "SAME") ? smaller_first : smaller_first.reverse
          end
          [[0, 0], *spatial, [0, 0]]
        end
      end
    end
  end
end
