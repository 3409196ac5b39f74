# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # ONNX's convolutions.
    class Call
      define "Conv" do |x, weights, bias = nil, group: 1, kernel_shape: nil, auto_pad: "NOTSET", pads: nil, strides: nil, dilations: nil|
        convolve(x, weights, bias, group, window(auto_pad:, pads:, strides:, dilations:))
      end

      define "ConvTranspose" do |x, weights, bias = nil, group: 1, kernel_shape: nil, auto_pad: "NOTSET", pads: nil, strides: nil,
        dilations: nil, output_padding: nil, output_shape: nil|
        options = window(pads:, strides:, dilations:)
        as_images(x) do |images|
          filter = filter(weights)
          spans = [1, 2].map do |axis|
            reach = (filter.dims[axis - 1] - 1) * options[:dilations][axis] + 1
            extra, wanted = ([0, 0] + output_padding.to_a).last(2)[axis - 1], output_shape && steps(output_shape.last(x.rank - 2))[axis]
            transposed_span(images.size(axis), reach + extra, options[:strides][axis], options[:padding][axis], wanted, auto_pad)
          end
          shape = [images.size(0), *spans.map(&:first), filter.dims[2]]
          options = options.merge(padding: [[0, 0], *spans.map(&:last), [0, 0]])
          result = in_groups(images, filter, group) { |part, taps| op(:conv2d_backprop_input, shape, taps, part, **options) }
          bias ? result + bias : result
        end
      end

      def convolve(x, weights, bias, group, options)
        as_images(x) do |images|
          filter = filter(weights)
          rows, columns, depth, count = filter.dims
          result = if group > 1 && depth == 1
            op(:depthwise_conv2d, images, filter.reshape([rows, columns, group, count / group]), **options)
          else
            in_groups(images, filter, group) { |part, taps| op(:conv2d, part, taps, **options) }
          end
          bias ? result + bias : result
        end
      end

      # As [rows, columns, the second axis, the first].
      def filter(weights) = ((fixed_dims(weights, "weights").size == 3) ? weights.unsqueeze([2]) : weights).transpose([2, 3, 1, 0])

      def in_groups(images, filter, group)
        return yield(images, filter) if group == 1

        filters = outputs(:split, group, filter, group, 3)
        concat(outputs(:split, group, images, group, 3).each_with_index.map { |part, at| yield part, filters.fetch(at) }, 3)
      end

      # The result's length along one axis, and the margins that are cut from it.
      def transposed_span(length, reach, stride, margins, wanted, auto_pad)
        same = choose(:auto_pad, auto_pad, "SAME_UPPER" => true, "SAME_LOWER" => true, "VALID" => false, "NOTSET" => false)
        whole = (length - 1) * stride + reach
        return [whole - margins.sum, margins] unless same || wanted

        cut = wanted ? fixed(whole, "an output_shape for a length") - wanted : reach - stride
        # What is wanted beyond the last tap is left as zeros.
        margins = [[cut, 0].max / 2, ([cut, 0].max + 1) / 2]
        [whole - cut, (auto_pad == "SAME_UPPER") ? margins : margins.reverse]
      end
    end
  end
end
