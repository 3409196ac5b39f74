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
        Convolutions.build(:depthwise_conv2d, check, input, filter, data_format, name, strides:, padding:, dilations:)
      end

      # Convolves sequences of shape [batch, width, in_channels].
      # @param filters [TensorStream::Tensor] of shape [width, in_channels, out_channels]
      # @param stride [Integer, Array<Integer>] a list has one entry, or one for each axis
      # @param padding [String] "SAME" or "VALID"
      # @param data_format [String] "NWC" or "NCW"
      # @return [TensorStream::Tensor]
      def conv1d(input, filters, stride, padding, dilations:, data_format:, name:)
        Composite.build(:conv1d, name) do |check|
          channels_last = check.choice(data_format, "data_format", %w[NWC NCW]) == "NWC"
          sequences = check.ranked(check.float(input), 3..3)
          kernel = check.ranked(check.float(filters, "filters", like: sequences), 3..3, "filters")

          # A sequence is an image of height 1.
          image_format = channels_last ? "NHWC" : "NCHW"
          height_axis = channels_last ? 1 : 2
          images = _op(:expand_dims, sequences, height_axis)
          image_kernel = _op(:expand_dims, kernel, 0)
          convolved = Convolutions.build(
            :conv2d, check, images, image_kernel, image_format,
            strides: Convolutions.steps_with_height(stride, height_axis),
            padding: check.choice(padding, "padding", %w[SAME VALID]),
            dilations: Convolutions.steps_with_height(dilations || 1, height_axis)
          )
          _op(:squeeze, convolved, axis: [height_axis])
        end
      end

      # The transpose of `conv2d`, which scales images up.
      # @param filter [TensorStream::Tensor] of shape [height, width, out_channels, in_channels]
      # @param output_shape [Array, TensorStream::Tensor] the result's shape
      # @return [TensorStream::Tensor]
      def conv2d_transpose(input, filter, output_shape, strides, padding:, dilations:, data_format:, name:)
        Composite.build(:conv2d_transpose, name) do |check|
          window = Window.new(check, data_format)
          shape = Indexing.shape_vector(check, output_shape)
          check.refuse("output_shape must have four lengths") unless [nil, 4].include?(shape.shape.shape&.first)

          options = Convolutions.op_options(window, strides:, padding:, dilations:)
          window.in_nhwc(check.float(input), nil) do |images|
            kernel = Convolutions.checked_filter(check, filter, images, channel_axis: 3)
            nhwc_shape = window.channels_last([0, 1, 2, 3]).map { |axis| shape[axis] }
            _op(:conv2d_backprop_input, nhwc_shape, kernel, images, **options)
          end
        end
      end

      # Builds a `conv2d` or a `depthwise_conv2d`.
      # @api private
      def self.build(operation, check, input, filter, data_format, name = nil, strides:, padding:, dilations:)
        window = Window.new(check, data_format)
        options = op_options(window, strides:, padding:, dilations:)
        window.in_nhwc(check.float(input), name) do |images, node_name|
          kernel = checked_filter(check, filter, images, channel_axis: 2)
          TF._op(operation, images, kernel, **options, name: node_name)
        end
      end

      # @api private
      def self.op_options(window, strides:, padding:, dilations:)
        {
          strides: window.per_axis(strides, "strides"),
          padding: window.padding(padding),
          dilations: window.dilations(dilations)
        }
      end

      # @param channel_axis [Integer] the filter's axis that must match the images' channels
      # @api private
      def self.checked_filter(check, filter, images, channel_axis:)
        kernel = check.ranked(check.float(filter, "the filter", like: images), 4..4, "the filter")
        image_channels = images.shape.shape&.last
        filter_channels = kernel.shape.shape&.at(channel_axis)
        return kernel if Dims.agree?([image_channels], [filter_channels])

        check.refuse("the input has #{image_channels} channels, but the filter takes #{filter_channels}")
      end

      # The strides or dilations of a `conv1d`, with a 1 added for the height.
      # @api private
      def self.steps_with_height(steps, height_axis)
        return steps.dup.insert(height_axis, 1) if steps.is_a?(Array) && steps.size == 3

        [1, steps].flatten
      end

      Inference.define :conv2d, type: Types::PROMOTED do |op|
        images = op.dims?(0)
        filter = op.dims?(1) || Array.new(4)
        suits = images.nil? || (images.size == 4 && Dims.agree?(filter, [nil, nil, images[3], nil]))
        op.refuse("the filter does not suit the channels") unless suits

        out_channels = filter[3]
        Inference::SlidingWindow.result_dims(images || Array.new(4), filter, out_channels, op.options)
      end

      Inference.define :depthwise_conv2d, type: Types::PROMOTED do |op|
        images = op.dims?(0) || Array.new(4)
        filter = op.dims?(1) || Array.new(4)
        out_channels = Dims.product(filter.drop(2))
        Inference::SlidingWindow.result_dims(images, filter, out_channels, op.options)
      end

      # Each convolution has two gradient ops. All three are linear in both their tensors, so the gradient of each is
      # made of the other two:
      #
      #     forward(x, filter)
      #     backprop_input(shape(x), filter, upstream)
      #     backprop_filter(x, shape(filter), upstream)
      %i[conv2d depthwise_conv2d].each do |forward|
        backprop_input = :"#{forward}_backprop_input"
        backprop_filter = :"#{forward}_backprop_filter"

        Inference.define(backprop_input, type: Types::PROMOTED_AFTER_FIRST) { |op| op.value_as_shape(0) }
        Inference.define(backprop_filter) { |op| op.value_as_shape(1) }

        Gradients.define forward do |node, grad, needed|
          x, filter = node.inputs
          x_grad = op(backprop_input, shape(x), filter, grad, **settings(node)) if needed[0]
          filter_grad = op(backprop_filter, x, shape(filter), grad, **settings(node)) if needed[1]
          [x_grad, filter_grad]
        end

        Gradients.define backprop_input do |node, grad, needed|
          _x_shape, filter, upstream = node.inputs
          filter_grad = op(backprop_filter, grad, shape(filter), upstream, **settings(node)) if needed[1]
          upstream_grad = op(forward, grad, filter, **settings(node)) if needed[2]
          [nil, filter_grad, upstream_grad]
        end

        Gradients.define backprop_filter do |node, grad, needed|
          x, _filter_shape, upstream = node.inputs
          x_grad = op(backprop_input, shape(x), grad, upstream, **settings(node)) if needed[0]
          upstream_grad = op(forward, x, grad, **settings(node)) if needed[2]
          [x_grad, nil, upstream_grad]
        end
      end
    end
  end
end
