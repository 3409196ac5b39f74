# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Writers
      # Convolutions and pools, which ONNX has for NCHW images only. Runtimes cancel the transposes between them.
      class Windows < Writer
        TO_NCHW = [0, 3, 1, 2].freeze
        TO_NHWC = [0, 2, 3, 1].freeze
        # Our filters are [rows, columns, inputs, outputs], and ONNX's [outputs, inputs, rows, columns].
        TO_ONNX_FILTER = [3, 2, 0, 1].freeze

        define :conv2d do |input, weights|
          x, filter = convolved(input, weights)
          in_nchw(x) { |images| onnx("Conv", images, permuted(filter, TO_ONNX_FILTER), **geometry(x, filter.dims)) }
        end

        # A grouped convolution, with one group for each channel.
        define :depthwise_conv2d do |input, weights|
          x, filter = convolved(input, weights)
          raise Unsupported, "its filter's shape is unknown" unless filter.dims&.all?

          rows, columns, channels = filter.dims
          grouped = reshaped(filter, [rows, columns, 1, -1])
          in_nchw(x) do |images|
            onnx("Conv", images, permuted(grouped, TO_ONNX_FILTER), group: channels, **geometry(x, filter.dims))
          end
        end

        # The whole transposed convolution, then cut or padded to the wanted shape.
        define :conv2d_backprop_input do |shape, weights, input|
          filter, x = convolved(weights, input)
          whole = in_nchw(x) do |images|
            onnx("ConvTranspose", images, permuted(filter, TO_ONNX_FILTER),
              strides: spatial(:strides), dilations: spatial(:dilations))
          end
          excess = onnx("Sub", shape_of(whole), int64_list(shape))
          before = leading_cut(excess)
          onnx("Pad", whole, vector([onnx("Neg", before), onnx("Sub", before, excess)]))
        end

        {max_pool: "MaxPool", avg_pool: "AveragePool"}.each do |operation, op|
          define operation do |x|
            kernel_shape = spatial(:ksize)
            attributes = geometry(x, kernel_shape).merge(kernel_shape:, ceil_mode: flag(:ceil_mode))
            if operation == :avg_pool && attributes[:dilations]
              raise Unsupported, "ONNX has no dilated average at opset 18"
            end

            in_nchw(x) { |images| onnx(op, images, **attributes) }
          end
        end

        private

        # A convolution's two operands, in their common type.
        def convolved(*operands)
          raise Unsupported, "ONNX convolves only floats; cast its operands" if operands.none?(&:float?)
          raise Unsupported, "ONNX has no convolution with ceil_mode" if options[:ceil_mode]

          floats(*operands)
        end

        def in_nchw(x)
          result = yield permuted(x, TO_NCHW)
          permuted(result, TO_NHWC)
        end

        def permuted(x, perm)
          elements = x.constant
          elements ? constant(elements.transpose(perm), node.name) : onnx("Transpose", x, perm:)
        end

        def reshaped(x, shape)
          elements = x.constant
          elements ? constant(elements.reshape(shape), node.name) : onnx("Reshape", x, shape)
        end

        # The rows' and the columns' entries of an option that has one for each of the four axes.
        def spatial(key)
          options[key]&.values_at(1, 2) || [1, 1]
        end

        # How much of a transposed convolution's `excess` is cut from the start of each axis.
        def leading_cut(excess)
          case options[:padding]
          when "SAME" then onnx("Div", onnx("Max", excess, 0), 2)
          when "SAME_LOWER" then raise Unsupported, "its padding is SAME_LOWER"
          when "VALID" then term([0, 0, 0, 0])
          else term(options[:padding].map(&:first))
          end
        end

        # ONNX's attributes for the strides, the dilations and the padding.
        # @param window [Array<Integer, nil>, nil] starts with the window's rows and columns
        def geometry(x, window)
          dilations = spatial(:dilations)
          attributes = {strides: spatial(:strides), dilations: dilations.all?(1) ? nil : dilations}
          pairs = [0, 1].map { |axis| margins(axis, x.dims&.at(axis + 1), window&.at(axis)) }
          return attributes.merge(pads: pairs.compact.transpose.flatten) if pairs.all?

          attributes.merge(auto_pad: (options[:padding] == "SAME") ? "SAME_UPPER" : options[:padding])
        end

        # @return [Array<Integer>, nil] the padding before and after a spatial axis;
        #   nil if it depends on an unknown length
        def margins(axis, length, taps)
          padding = options[:padding]
          return padding[axis + 1] if padding.is_a?(Array)
          return [0, 0] if padding == "VALID"

          stride = spatial(:strides).fetch(axis)
          return if taps.nil? || (length.nil? && stride > 1)

          reach = (taps - 1) * spatial(:dilations).fetch(axis)
          after_last_start = length ? (length - 1) % stride : 0
          total = [reach - after_last_start, 0].max
          smaller_first = [total / 2, (total + 1) / 2]
          (padding == "SAME") ? smaller_first : smaller_first.reverse
        end
      end
    end
  end
end
