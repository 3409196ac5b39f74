# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Convolutions, on `TensorStream.nn`.
    #
    # `strides` and `dilations` are each an Integer, `[height, width]` or `[1, height, width, 1]`. `padding` is "SAME",
    # "VALID" or `[[0, 0], [top, bottom], [left, right], [0, 0]]`. With `data_format: "NCHW"`, lists of four follow
    # that order.
    module Convolutions
      # Convolves each channel with filters of its own.
      # @param filter [TensorStream::Tensor] of shape [height, width, in_channels, multiplier]
      # @return [TensorStream::Tensor] with `in_channels * multiplier` channels
      def depthwise_conv2d(input, filter, strides, padding, dilations:, data_format:, name:)
        check = Arguments.new(:depthwise_conv2d)
        Convolutions.build(:depthwise_conv2d, check, input, filter, data_format, name, strides: strides, padding: padding, dilations: dilations)
      end

      Inference.define :depthwise_conv2d, type: Inference::Types::PROMOTED do |op|
        filter = op.dims?(1) || Array.new(4)
        Inference::Dims.slide(op.dims?(0) || Array.new(4), filter, Inference::Dims.product(filter.drop(2)), op.options)
      end
      Inference.define(:depthwise_conv2d_backprop_input, type: ->(op) { op.promoted(1..) }) { |op| op.shape(0) }
      Inference.define(:depthwise_conv2d_backprop_filter) { |op| op.shape(1) }

      # Convolves sequences of shape [batch, width, in_channels].
      # @param filters [TensorStream::Tensor] of shape [width, in_channels, out_channels]
      # @param stride [Integer, Array<Integer>] a list has one entry, or one for each axis
      # @param padding [String] "SAME" or "VALID"
      # @param data_format [String] "NWC" or "NCW"
      # @return [TensorStream::Tensor]
      def conv1d(input, filters, stride, padding, dilations:, data_format:, name:)
        Composite.build(:conv1d, name) do |check|
          format, height = (check.choice(data_format, "data_format", %w[NWC NCW]) == "NWC") ? ["NHWC", 1] : ["NCHW", 2]
          sequences = check.ranked(check.float(input), 3..3)
          taps = check.ranked(check.float(filters, "filters", like: sequences), 3..3, "filters")
          strides, rates = [stride, dilations || 1].map { |steps| (steps in [_, _, _]) ? steps.dup.insert(height, 1) : [1, steps].flatten }
          images = Convolutions.build(:conv2d, check, _op(:expand_dims, sequences, height), _op(:expand_dims, taps, 0), format,
            strides: strides, padding: check.choice(padding, "padding", %w[SAME VALID]), dilations: rates)
          _op(:squeeze, images, axis: [height])
        end
      end

      # The transpose of `conv2d`, which scales images up.
      # @param filter [TensorStream::Tensor] of shape [height, width, out_channels, in_channels]
      # @param output_shape [Array, TensorStream::Tensor] the result's shape
      # @return [TensorStream::Tensor]
      def conv2d_transpose(input, filter, output_shape, strides, padding:, dilations:, data_format:, name:)
        Composite.build(:conv2d_transpose, name) do |check|
          window = Window.new(check, data_format)
          dims = Indexing.shape_vector(check, output_shape)
          check.refuse("output_shape must have four lengths") unless [nil, 4].include?(dims.shape.shape&.first)
          options = Convolutions.options(window, strides: strides, padding: padding, dilations: dilations)
          window.slide(check.float(input), nil) do |images|
            taps = Convolutions.filter(check, filter, images, 3)
            _op(:conv2d_backprop_input, window.channels_last([0, 1, 2, 3]).map { |axis| dims[axis] }, taps, images, **options)
          end
        end
      end

      # @api private
      def self.build(operation, check, input, filter, data_format, name = nil, **settings)
        window = Window.new(check, data_format)
        options = options(window, settings)
        window.slide(check.float(input), name) do |images, label|
          TensorStream._op(operation, images, filter(check, filter, images, 2), **options, name: label)
        end
      end

      # @api private
      def self.options(window, settings)
        strides, padding, dilations = settings.values_at(:strides, :padding, :dilations)
        {strides: window.steps(strides, "strides"), padding: window.padding(padding), dilations: window.dilations(dilations)}
      end

      # @api private
      def self.filter(check, filter, images, channel_axis)
        check.ranked(check.float(filter, "the filter", like: images), 4..4, "the filter").tap do |taps|
          given, wanted = images.shape.shape&.last, taps.shape.shape&.at(channel_axis)
          check.refuse("the input has #{given} channels, but the filter takes #{wanted}") if given && wanted && given != wanted
        end
      end

      Inference.define :conv2d, type: Inference::Types::PROMOTED do |op|
        images = op.dims?(0)
        filter = op.dims?(1) || Array.new(4)
        suits = images.nil? || (images.size == 4 && Inference::Dims.agree?(filter, [nil, nil, images[3], nil]))
        op.refuse("the filter does not suit the channels") unless suits
        Inference::Dims.slide(images || Array.new(4), filter, filter[3], op.options)
      end
      Inference.define(:conv2d_backprop_input, type: ->(op) { op.promoted(1..) }) { |op| op.shape(0) }
      Inference.define(:conv2d_backprop_filter) { |op| op.shape(1) }

      %i[conv2d depthwise_conv2d].each do |forward|
        of_input, of_filter = :"#{forward}_backprop_input", :"#{forward}_backprop_filter"

        Gradients.define forward do |node, grad, needed|
          x, filter = node.inputs
          [(op(of_input, shape(x), filter, grad, **settings(node)) if needed[0]), (op(of_filter, x, shape(filter), grad, **settings(node)) if needed[1])]
        end

        Gradients.define of_input do |node, grad, needed|
          _, filter, upstream = node.inputs
          [nil, (op(of_filter, grad, shape(filter), upstream, **settings(node)) if needed[1]), (op(forward, grad, filter, **settings(node)) if needed[2])]
        end

        Gradients.define of_filter do |node, grad, needed|
          x, _, upstream = node.inputs
          [(op(of_input, shape(x), grad, upstream, **settings(node)) if needed[0]), nil, (op(forward, x, grad, **settings(node)) if needed[2])]
        end
      end
    end
  end
end
