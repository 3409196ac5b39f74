# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Convolutions over one to three axes. `kernel_shape` only repeats the weights' shape.
      class Convolutions < Importer
        include Shared::QuantizedProducts
        include Shared::Volumes
        include Shared::Windows

        # Whether an `auto_pad` makes a transposed convolution's length the input's times the stride.
        PADS_TO_FIT = {"SAME_UPPER" => true, "SAME_LOWER" => true, "VALID" => false, "NOTSET" => false}.freeze

        # float32 holds any sum of this many products of 8-bit differences exactly.
        MAX_FLOAT32_TAPS = (1 << 24) / (255 * 255)

        # Along one axis of a transposed convolution: the result's length, and what is cut from its start and its end.
        Span = Struct.new(:length, :margins)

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
            convolve_integers(images, filter_from(weights), x_zero&.scalar, weight_zero, group, options)
          end
        end

        define "ConvTranspose" do |x, weights, bias = nil,
          group: 1, kernel_shape: nil, auto_pad: "NOTSET", pads: nil, strides: nil, dilations: nil,
          output_padding: nil, output_shape: nil|

          if volumes?(x)
            geometry = {auto_pad:, pads:, strides:, dilations:, output_padding:, output_shape: output_shape&.last(3)}
            next with_bias(convolve_volumes_transposed(x, weights, group:, **geometry), bias)
          end

          options = window_options(pads:, strides:, dilations:)
          as_images(x) do |images|
            filter = filter_from(weights)
            taps = known_shape(filter, "weights")
            extras = per_nhwc_axis(output_padding, 0)
            wanted_lengths = per_nhwc_axis(output_shape.last(x.rank - 2)) if output_shape
            spans = [1, 2].map do |axis|
              spread = reach(taps.fetch(axis - 1), options[:dilations][axis]) + extras.fetch(axis)
              transposed_span(images.size(axis), axis, spread, options, wanted_lengths&.at(axis), auto_pad)
            end
            sums = convolve_transposed(images, filter, group, spans, options)
            bias ? sums + bias : sums
          end
        end

        private

        def with_bias(sums, bias) = bias ? sums + bias.along(1, sums) : sums

        # ONNX's weights are [outputs, inputs, rows, columns], and our filters [rows, columns, inputs, outputs].
        def filter_from(weights)
          weights = weights.unsqueeze([2]) if known_shape(weights, "weights").size == 3
          weights.transpose([2, 3, 1, 0])
        end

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
        # @return [Value] int32
        def convolve_integers(images, filter, zero, filter_zero, groups, options)
          shape = known_shape(filter, "weights")
          is_depthwise = depthwise?(groups, shape[2])
          if is_depthwise || !inference_only?
            # Other float32 convolutions may use Winograd's method, which rounds.
            dtype = (is_depthwise && shape.first(2).reduce(1, :*) <= MAX_FLOAT32_TAPS) ? :float32 : :float64
            sums = convolve(centred(images, zero, dtype), centred(filter, filter_zero, dtype), groups, options)
            return sums.cast(:int32)
          end

          in_groups(images, filter, groups) do |part, taps, group|
            op(:quantized_conv2d, part, taps, zero, filter_zero && share_of(filter_zero, group, groups), **options)
          end
        end

        def centred(integers, zero, dtype)
          zero ? integers.cast(dtype) - zero.cast(dtype) : integers.cast(dtype)
        end

        # The zero points of one group's filters.
        def share_of(zeros, group, groups)
          return zeros if groups == 1 || Scaling.single?(zeros)

          count = zeros.size(0) / groups
          zeros.slice(0, count * group, count * (group + 1))
        end

        # A transposed convolution is the gradient of a convolution, so its filter's inputs are the result's channels.
        def convolve_transposed(images, filter, groups, spans, options)
          margins = spans.map { |span| span.margins.map { |margin| Value.from(margin).known } }
          return convolve_then_cut(images, filter, groups, spans, options) unless margins.flatten.all?

          shape = [images.size(0), *spans.map(&:length), filter.size(2)]
          padding = [[0, 0], *margins, [0, 0]]
          in_groups(images, filter, groups) do |part, taps|
            op(:conv2d_backprop_input, shape, taps, part, **options.merge(padding:))
          end
        end

        # The engine's margins are constants, so those that only a run can tell are cut afterwards.
        def convolve_then_cut(images, filter, groups, spans, options)
          uncut = spans.map { |span| Span.new(span.margins.reduce(span.length, :+), [0, 0]) }
          whole = convolve_transposed(images, filter, groups, uncut, options)
          spans.each_with_index.reduce(whole) do |rest, (span, axis)|
            start = span.margins.fetch(0)
            rest.slice(axis + 1, start, span.length + start)
          end
        end

        # @param spread [Integer] the length that one input element spreads over
        # @param wanted [Integer, nil] the result's length, if `output_shape` gives it
        def transposed_span(length, axis, spread, options, wanted, auto_pad)
          same = choose(:auto_pad, auto_pad, PADS_TO_FIT)
          stride = options[:strides][axis]
          whole = (length - 1) * stride + spread
          margins = options[:padding][axis]
          return Span.new(whole - margins.sum, margins) unless same || wanted

          excess = wanted ? whole - wanted : Value.from(spread - stride)
          # What is wanted beyond the last tap is left as zeros.
          cut = map(:max, excess, 0)
          smaller_first = [cut / 2, (cut + 1) / 2]
          Span.new(whole - excess, (auto_pad == "SAME_UPPER") ? smaller_first : smaller_first.reverse)
        end
      end
    end
  end
end
