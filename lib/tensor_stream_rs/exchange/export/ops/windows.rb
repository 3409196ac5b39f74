# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Convolutions and pools, which ONNX has for NCHW images only. Runtimes cancel the transposes between them.
    class Writer
      define :conv2d do |*operands|
        x, filter = floats(*operands)
        channels_first(x) { |images| onnx("Conv", images, permuted(filter, [3, 2, 0, 1]), **geometry(x, filter.dims)) }
      end

      define :depthwise_conv2d do |*operands|
        x, filter = floats(*operands)
        rows, columns, group, = filter_dims(filter)
        weights = filter.constant ? export.constant(filter.constant.reshape(rows, columns, 1, -1), node.name) : onnx("Reshape", filter, [rows, columns, 1, -1])
        channels_first(x) { |images| onnx("Conv", images, permuted(weights, [3, 2, 0, 1]), group:, **geometry(x, filter.dims)) }
      end

      # The whole transposed convolution, then cut or padded to the wanted shape.
      define :conv2d_backprop_input do |shape, *operands|
        filter, x = floats(*operands)
        whole = channels_first(x) do |images|
          onnx("ConvTranspose", images, permuted(filter, [3, 2, 0, 1]), strides: pair(:strides), dilations: pair(:dilations))
        end
        spare = onnx("Sub", shape_of(whole), list(shape))
        before = case options[:padding]
        when "SAME" then onnx("Div", onnx("Max", spare, 0), 2)
        when "SAME_LOWER" then raise Unsupported, "its padding is SAME_LOWER"
        else term((options[:padding] == "VALID") ? [0] * 4 : options[:padding].map(&:first))
        end
        onnx("Pad", whole, vector([onnx("Neg", before), onnx("Sub", before, spare)]))
      end

      {max_pool: "MaxPool", avg_pool: "AveragePool"}.each do |operation, op|
        define operation do |x|
          settings = geometry(x, pair(:ksize)).merge(kernel_shape: pair(:ksize), ceil_mode: flag(:ceil_mode))
          raise Unsupported, "ONNX has no dilated average at opset 18" if operation == :avg_pool && settings[:dilations]

          channels_first(x) { |images| onnx(op, images, **settings) }
        end
      end

      private

      def channels_first(x) = permuted(yield(permuted(x, [0, 3, 1, 2])), [0, 2, 3, 1])

      def permuted(x, perm) = x.constant ? export.constant(x.constant.transpose(perm), node.name) : onnx("Transpose", x, perm:)

      def filter_dims(filter) = filter.dims&.all? ? filter.dims : raise(Unsupported, "its filter's shape is unknown")

      def pair(key) = options[key]&.values_at(1, 2) || [1, 1]

      def geometry(x, window)
        padding, strides, dilations = options[:padding], pair(:strides), pair(:dilations)
        both = [0, 1].map do |axis|
          padding.is_a?(Array) ? padding[axis + 1] : margins(x.dims&.at(axis + 1), window&.at(axis), strides[axis], dilations[axis])
        end
        auto_pad = (padding == "SAME") ? "SAME_UPPER" : padding
        place = both.all? ? {pads: both.compact.transpose.flatten} : {auto_pad:}
        {strides:, dilations: (dilations unless dilations.all?(1)), **place}
      end

      # nil if they depend on a length that is not known.
      def margins(length, taps, stride, dilation)
        return [0, 0] if options[:padding] == "VALID"
        return if taps.nil? || (length.nil? && stride > 1)

        total = [(taps - 1) * dilation - ((length || 1) - 1) % stride, 0].max
        [total / 2, (total + 1) / 2].then { |both| (options[:padding] == "SAME") ? both : both.reverse }
      end
    end
  end
end
