# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Convolutions over one to three axes. `kernel_shape` only repeats the weights' shape.
      class Convolutions < Importer
        include Shared::QuantizedProducts
        include Shared::Volumes
        include Shared::Windows

        # float32 holds any sum of this many products of 8-bit differences exactly.
        MAX_FLOAT32_TAPS = (1 << 24) / (255 * 255)

        define "Conv" do |x, weights, bias = nil,
          group: 1, kernel_shape: nil, auto_pad: "NOTSET", pads: nil, strides: nil, dilations: nil|

          if volumes?(x)
            next with_bias(convolve_volumes("Conv", x, weights, group:, auto_pad:, pads:, strides:, dilations:), bias)
          end

          options = window_options(auto_pad:, pads:, strides:, dilations:)
          next dequantized_convolution(x, weights, bias, group, options) if integer_convolution?(x, weights, group)

          as_images(x) do |images|
            sums = convolve(images, filter_from(weights), group, options)
            bias ? sums + bias : sums
          end
        end

        define "ConvInteger" do |x, weights, x_zero = nil, weight_zero = nil,
          group: 1, kernel_shape: nil, auto_pad: "NOTSET", pads: nil, strides: nil, dilations: nil|

          geometry = {auto_pad:, pads:, strides:, dilations:}
          next convolve_volumes("ConvInteger", x, weights, x_zero, weight_zero, group:, **geometry) if volumes?(x)

          options = window_options(**geometry)
          as_images(x) do |images|
            convolve_integers(images, filter_from(weights), x_zero&.scalar, weight_zero, group, options).cast(:int32)
          end
        end

        define "QLinearConv" do |x, x_scale, x_zero, weights, weight_scale, weight_zero, scale, zero, bias = nil,
          group: 1, kernel_shape: nil, auto_pad: "NOTSET", pads: nil, strides: nil, dilations: nil|

          geometry = {auto_pad:, pads:, strides:, dilations:}
          factors = for_each_filter(x_scale * weight_scale / scale, weights)
          requantize = lambda do |sums|
            steps = scaled_sums(sums, bias, factors)
            Scaling.per_tensor(scale, zero).round(steps, zero.dtype)
          end
          if volumes?(x)
            sums = convolve_volumes("ConvInteger", x, weights, x_zero, weight_zero, group:, **geometry)
            next requantize.call(sums.move_axis(1, -1)).move_axis(-1, 1)
          end

          options = window_options(**geometry)
          as_images(x) do |images|
            sums = convolve_integers(images, filter_from(weights), x_zero.scalar, weight_zero, group, options)
            requantize.call(sums)
          end
        end

        private

        def convolve(images, filter, groups, options)
          shape = known_shape(filter, "weights")
          if depthwise?(groups, shape[2])
            per_channel = filter.reshape([*shape.first(2), groups, shape.fetch(3) / groups])
            return op(:depthwise_conv2d, images, per_channel, **options)
          end

          in_groups(images, filter, groups) { |part, taps| op(:conv2d, part, taps, **options) }
        end

        def depthwise?(groups, channels_in_group) = groups > 1 && channels_in_group == 1

        # Whether both are dequantized so that their scales can be applied to the sums of their integers.
        def integer_convolution?(x, weights, groups)
          return false unless x.is_a?(Dequantized) && weights.is_a?(Dequantized) && x.bytes? && weights.bytes?
          return false unless x.scaling.per_tensor? && weights.scaling.only_along?(0)

          shape = known_shape(weights, "weights")
          !depthwise?(groups, shape[1]) && shape.drop(1).reduce(1, :*) <= MAX_INTEGER_DEPTH
        end

        def dequantized_convolution(x, weights, bias, groups, options)
          filter = filter_from(weights.stored)
          scale = x.scaling.scale.widened * weights.scaling.scale.widened
          as_images(x.stored) do |images|
            sums = convolve_integers(images, filter, x.scaling.zero, weights.scaling.zero, groups, options)
            dequantize_sums(sums, scale, bias)
          end
        end

        # @param filter_zero [Value, nil] one, or one for each filter
        # @return [Value] whole numbers, as int32 or as floats
        def convolve_integers(images, filter, zero, filter_zero, groups, options)
          shape = known_shape(filter, "weights")
          is_depthwise = depthwise?(groups, shape[2])
          if is_depthwise || !inference_only?
            # Other float32 convolutions may use Winograd's method, which rounds.
            dtype = (is_depthwise && shape.first(2).reduce(1, :*) <= MAX_FLOAT32_TAPS) ? :float32 : :float64
            return convolve(centred(images, zero, dtype), centred(filter, filter_zero, dtype), groups, options)
          end

          in_groups(images, filter, groups) do |part, taps, group|
            op(:quantized_conv2d, part, taps, zero, filter_zero && share_of(filter_zero, group, groups), **options)
          end
        end

        # As `dequantize`, which a depthwise convolution absorbs.
        def centred(integers, zero, dtype)
          map(:dequantize, integers, Value.from(1, dtype), zero || Value.from(0, dtype))
        end

        # A depthwise convolution absorbs a vector of factors, but not a single one.
        def for_each_filter(factors, weights)
          return factors unless Scaling.single?(factors)

          filters = known_shape(weights, "weights").fetch(0)
          factors.reshape([1]).take(0, Value.from([0] * filters))
        end

        # The zero points of one group's filters.
        def share_of(zeros, group, groups)
          return zeros if groups == 1 || Scaling.single?(zeros)

          count = zeros.size(0) / groups
          zeros.slice(0, count * group, count * (group + 1))
        end
      end
    end
  end
end
