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
          taps = filter_taps(filter)
          next convolve_tap_by_tap(x, filter, _ = taps) if x.dtype == :float64 && taps.all?(Integer)

          kernel = permuted(filter, TO_ONNX_FILTER)
          slide(x, taps, 0) { |images, attributes| onnx("Conv", images, kernel, **attributes) }
        end

        # A grouped convolution, with one group for each channel.
        define :depthwise_conv2d do |input, weights|
          x, filter = convolved(input, weights)
          raise Unsupported, "its filter's shape is unknown" unless filter.dims&.all?

          rows, columns, channels = filter.dims
          kernel = permuted(reshaped(filter, [rows, columns, 1, -1]), TO_ONNX_FILTER)
          slide(x, [rows, columns], 0) do |images, attributes|
            onnx("Conv", images, kernel, group: channels, **attributes)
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

        define :max_pool do |x|
          slide(x, spatial(:ksize), OperandTypes.range(x.dtype).begin) { |images, attributes| pool("MaxPool", images, attributes) }
        end

        define :avg_pool do |x|
          raise Unsupported, "ONNX has no dilated average at opset 18" unless spatial(:dilations).all?(1)

          means = average(x)
          next means if padding_attributes(x, spatial(:ksize))

          # The zeros that were added count in those means, and the means of ones tell by how much.
          ones = filled(1, x.dtype, [1, length_of(x, 1), length_of(x, 2), 1]).with_dims([1, nil, nil, 1])
          onnx("Div", means, average(ones))
        end

        private

        # A convolution's two operands, in their common type.
        def convolved(*operands)
          raise Unsupported, "ONNX convolves only floats; cast its operands" if operands.none?(&:float?)
          raise Unsupported, "ONNX has no convolution with ceil_mode" if options[:ceil_mode]

          floats(*operands)
        end

        # ONNX Runtime has no Conv of float64, in which an imported model's integers are convolved. It has MatMul.
        def convolve_tap_by_tap(x, filter, taps)
          padded = onnx("Pad", x, pad_amounts(x, taps))
          columns = taps.fetch(1)
          products = Array.new(taps.fetch(0) * columns) do |number|
            tap = [number / columns, number % columns]
            onnx("MatMul", pixels_under(padded, tap, taps), onnx("GatherND", filter, tap))
          end
          products.reduce { |sum, product| onnx("Add", sum, product) }
        end

        # The pixel that one tap covers in each window.
        def pixels_under(images, tap, taps)
          starts = [0, 1].map { |axis| tap.fetch(axis) * spatial(:dilations).fetch(axis) }
          ends = [0, 1].map do |axis|
            taps_after = taps.fetch(axis) - 1 - tap.fetch(axis)
            taps_after.zero? ? Value::BEYOND_END : -taps_after * spatial(:dilations).fetch(axis)
          end
          onnx("Slice", images, starts, ends, [1, 2], spatial(:strides))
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

        def average(x)
          slide(x, spatial(:ksize), 0) { |images, attributes| pool("AveragePool", images, attributes) }
        end

        def pool(op, images, attributes)
          onnx(op, images, kernel_shape: spatial(:ksize), ceil_mode: flag(:ceil_mode), **attributes)
        end

        # The filter's rows and columns, each an Integer if it is known.
        def filter_taps(filter)
          [0, 1].map { |axis| filter.dims&.at(axis) || length_of(filter, axis) }
        end

        # Gives the block NCHW images, and ONNX's attributes for the strides, the dilations and the padding. Padding
        # that no attribute can express is first added to the images.
        # @param taps [Array<Integer, Term>] the window's rows and columns
        def slide(x, taps, filler)
          dilations = spatial(:dilations)
          attributes = {strides: spatial(:strides), dilations: dilations.all?(1) ? nil : dilations}
          padding = padding_attributes(x, taps)
          x = onnx("Pad", x, pad_amounts(x, taps), term(filler, x.dtype)) unless padding
          in_nchw(x) { |images| yield images, attributes.merge(padding || {}) }
        end

        # ONNX Runtime refuses `auto_pad` with dilations, and misplaces windows that are shorter than their stride. Its
        # pools also refuse `pads` that reach the number of taps, as those of a dilated window may.
        # @return [Hash, nil]
        def padding_attributes(x, taps)
          pairs = known_margins(x, taps).compact
          if pairs.size == 2
            is_too_wide = options[:ksize] && pairs.zip(spatial(:ksize)).any? { |pair, count| pair.any?(count..) }
            return (is_too_wide && !options[:ceil_mode]) ? nil : {pads: pairs.transpose.flatten}
          end

          covers_strides = [0, 1].all? do |axis|
            count = taps.fetch(axis)
            count.is_a?(Integer) && count >= spatial(:strides).fetch(axis)
          end
          return unless covers_strides && spatial(:dilations).all?(1)

          {auto_pad: (options[:padding] == "SAME") ? "SAME_UPPER" : options[:padding]}
        end

        def known_margins(x, taps)
          [0, 1].map { |axis| margins(axis, x.dims&.at(axis + 1), taps.fetch(axis)) }
        end

        # Pad's amounts for NHWC images: all the starts, and then all the ends.
        def pad_amounts(x, taps)
          pairs = known_margins(x, taps).each_with_index.map do |pair, axis|
            pair || margins_at_run_time(axis, length_of(x, axis + 1), taps.fetch(axis))
          end
          starts, ends = pairs.transpose
          term([0, *starts, 0, 0, *ends, 0])
        end

        # As {#margins}, for SAME padding.
        def margins_at_run_time(axis, length, taps)
          reach = onnx("Mul", onnx("Sub", taps, 1), spatial(:dilations).fetch(axis))
          after_last_start = onnx("Mod", onnx("Sub", length, 1), spatial(:strides).fetch(axis))
          total = onnx("Max", onnx("Sub", reach, after_last_start), 0)
          half = onnx("Div", total, 2)
          smaller_first = [half, onnx("Sub", total, half)]
          (options[:padding] == "SAME") ? smaller_first : smaller_first.reverse
        end

        # @return [Array<Integer>, nil] the padding before and after a spatial axis;
        #   nil if it depends on an unknown length
        def margins(axis, length, taps)
          padding = options[:padding]
          return padding[axis + 1] if padding.is_a?(Array)
          return [0, 0] if padding == "VALID" || taps == 1

          stride = spatial(:strides).fetch(axis)
          return if !taps.is_a?(Integer) || (length.nil? && stride > 1)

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
