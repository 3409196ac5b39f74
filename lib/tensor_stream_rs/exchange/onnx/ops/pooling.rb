# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # ONNX's pools.
    class Call
      define "MaxPool" do |x, kernel_shape:, auto_pad: "NOTSET", pads: nil, strides: nil, dilations: nil, ceil_mode: 0, storage_order: 0|
        options = pool(kernel_shape, ceil_mode, auto_pad:, pads:, strides:, dilations:)
        as_images(x) { |images| op(:max_pool, x.float? ? images : images.cast(:float32), **options).cast(x.dtype) }
      end

      define "AveragePool" do |x, kernel_shape:, auto_pad: "NOTSET", pads: nil, strides: nil, dilations: nil, ceil_mode: 0, count_include_pad: 0|
        options = pool(kernel_shape, ceil_mode, auto_pad:, pads:, strides:, dilations:)
        as_images(x) { |images| count_include_pad.zero? ? op(:avg_pool, images, **options) : average_with_padding(images, options) }
      end

      define "LpPool" do |x, kernel_shape:, auto_pad: "NOTSET", pads: nil, strides: nil, dilations: nil, ceil_mode: 0, p: 2|
        options = pool(kernel_shape, ceil_mode, auto_pad:, pads:, strides:, dilations:)
        as_images(x) do |images|
          ones = Value.from(1, x.dtype).expand([*steps(kernel_shape)[1, 2], images.size(3), 1])
          p_norm(images, p) { |powers| op(:depthwise_conv2d, powers, ones, **options.except(:ksize)) }
        end
      end

      define("GlobalAveragePool") { |x| x.reduce(:mean, (2...x.rank).to_a, keepdims: true) }
      define("GlobalMaxPool") { |x| x.reduce(:reduce_max, (2...x.rank).to_a, keepdims: true) }
      define("GlobalLpPool") { |x, p: 2| p_norm(x, p) { |powers| powers.reduce(:sum, (2...x.rank).to_a, keepdims: true) } }

      def pool(kernel_shape, ceil_mode, **geometry)
        options = window(**geometry).merge(ksize: steps(kernel_shape))
        options.merge(ceil_mode: ceil_mode == 1 && options[:padding].is_a?(Array))
      end

      def p_norm(x, power) = map(:pow, yield(map(:pow, map(:abs, x), power)), 1.0 / power)

      # The padding counts as zeros, but what a last window overhangs does not.
      def average_with_padding(images, options)
        margins = options[:padding]
        return op(:avg_pool, images, **options) if margins == "VALID" || [margins].flatten.all?(0)

        margins = [[0, 0], *[1, 2].map { |axis| same_margins(images.size(axis), axis, options) }, [0, 0]] if margins.is_a?(String)
        pooled = op(:avg_pool, padded(images, margins), **options, padding: "VALID")
        return pooled unless options[:ceil_mode]

        [1, 2].reduce(pooled) { |rest, axis| rest.slice(axis, 0, (images.size(axis) + margins[axis][0] - 1) / options[:strides][axis] + 1) }
      end

      def same_margins(length, axis, options)
        stride, reach = options[:strides][axis], (options[:ksize][axis] - 1) * options[:dilations][axis] + 1
        total = map(:max, (length - 1) / stride * stride + reach - length, 0)
        [total / 2, (total + 1) / 2].then { |margins| (options[:padding] == "SAME") ? margins : margins.reverse }
      end
    end
  end
end
