# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # A convolution of images, `[batch, height, width, channels]`. Sizes are one Integer or `[height, width]`.
    class Conv2D < Window
      # @param padding [Symbol, Integer, Array<Integer>] `:valid`, `:same`, or margins as in PyTorch
      # @param groups [Integer] the channels are split into so many groups, each with its share of the filters
      def initialize(
        filters, kernel_size,
        strides: 1, padding: :valid, dilation: 1, groups: 1, activation: nil, bias: true, initializer: nil, name: nil
      )
        super(name:)
        @filters = count(filters, "filters")
        @groups = count(groups, "groups")
        @size = pair(kernel_size, "kernel_size")
        @strides = pair(strides, "strides")
        @dilation = pair(dilation, "dilation")
        @padding = margins(padding)
        @activation = Activation.function(activation)
        @bias = bias
        @initializer = initializer
      end

      # @return [TensorStream::Tensor]
      def call(input)
        x = floats(input, rank: 4)
        y = convolve(x, features(x))
        y += weight(:bias, [features(y)], initializer: TF.zeros_initializer, dtype: x.dtype) if @bias
        @activation.call(y)
      end

      # @api private
      def from_pytorch(tensors)
        tensors.to_h do |name, tensor|
          next [name, tensor] unless name == "weight" && tensor.rank == 4

          # PyTorch's kernel is [filters, channels, height, width].
          ["kernel", tensor.transpose(2, 3, 1, 0)]
        end
      end

      private

      def convolve(x, channels)
        convolve_in_groups(x, channels:, filters: @filters, groups: @groups)
      end

      def convolve_in_groups(x, channels:, filters:, groups:)
        unless (channels % groups).zero? && (filters % groups).zero?
          refuse("cannot split #{channels} channels and #{filters} filters into #{groups} groups")
        end

        whole_kernel = kernel(x, channels / groups, filters)
        return plain_convolution(x, whole_kernel) if groups == 1
        return depthwise_convolution(x, whole_kernel, channels, filters) if groups == channels

        image_groups = TF.split(x, groups, 3)
        kernel_groups = TF.split(whole_kernel, groups, 3)
        results = image_groups.zip(kernel_groups).map { |images, part| plain_convolution(images, part) }
        TF.concat(results, 3)
      end

      def plain_convolution(images, kernel)
        dilations = @dilation unless @dilation.all?(1)
        TF.nn.conv2d(images, kernel, [1, *@strides, 1], @padding, dilations:)
      end

      def depthwise_convolution(images, kernel, channels, filters)
        by_channel = TF.reshape(kernel, [*@size, channels, filters / channels])
        TF.nn.depthwise_conv2d(images, by_channel, @strides, @padding, @dilation)
      end

      # How many pixels a window spans along an axis, with the gaps of its dilation. Height is 0 and width is 1.
      def window_extent(axis)
        (@size[axis] - 1) * @dilation[axis] + 1
      end

      # @param channels [Array<Integer>] the lengths of the kernel's last two axes
      def kernel(x, *channels)
        weight(:kernel, @size + channels, initializer: @initializer, dtype: x.dtype)
      end
    end

    # Convolves each channel alone.
    class DepthwiseConv2D < Conv2D
      # @param multiplier [Integer] the filters for each channel
      # @param options [Hash] as for {Conv2D}
      def initialize(kernel_size, multiplier: 1, **options)
        super(multiplier, kernel_size, **options, groups: 1)
      end

      private

      # Here @filters is the multiplier, as the number of channels is not known before the first call.
      def convolve(x, channels)
        convolve_in_groups(x, channels:, filters: channels * @filters, groups: channels)
      end
    end

    # The transpose of {Conv2D}, which scales images up.
    class Conv2DTranspose < Conv2D
      # @param output_padding [Integer, Array<Integer>] further rows and columns at the far edges,
      #   fewer than the strides
      # @param options [Hash] as for {Conv2D}
      def initialize(filters, kernel_size, output_padding: 0, **options)
        super(filters, kernel_size, **options)
        @output_padding = output_padding.is_a?(Array) ? output_padding : [output_padding, output_padding]
        refuse("has no groups") if @groups > 1
        refuse("needs an output_padding below its strides, and none with :same") unless output_padding_fits?
      end

      private

      def output_padding_fits?
        [0, 1].all? do |axis|
          limit = (@padding == "SAME") ? 1 : @strides[axis]
          (0...limit).cover?(@output_padding[axis])
        end
      end

      def convolve(x, channels)
        input_shape = TF.shape(x)
        height, width = [0, 1].map do |axis|
          input_length = x.shape[axis + 1].value || input_shape[axis + 1]
          output_length(input_length, axis)
        end
        whole_kernel = kernel(x, @filters, channels)
        output_shape = [input_shape[0], height, width, @filters]
        TF.nn.conv2d_transpose(x, whole_kernel, output_shape, @strides, @padding, dilations: @dilation)
      end

      def output_length(input_length, axis)
        padding = @padding
        return input_length * @strides[axis] if padding == "SAME"

        margin = padding.is_a?(Array) ? padding[axis + 1].sum : 0
        last_window_start = (input_length - 1) * @strides[axis]
        last_window_start + (window_extent(axis) + @output_padding[axis] - margin)
      end
    end

    # A convolution of sequences, `[batch, steps, channels]`.
    class Conv1D < Conv2D
      # @param padding [Symbol, Integer] also `:causal`, with which no step sees a later one
      # @param options [Hash] as for {Conv2D}
      def initialize(filters, kernel_size, strides: 1, padding: :valid, dilation: 1, **options)
        causal = padding.to_s == "causal"
        image_padding = causal ? :valid : along_width(padding)
        image_options = {strides: [1, strides], padding: image_padding, dilation: [1, dilation]}
        super(filters, [1, kernel_size], **image_options, **options)
        @padding = [[0, 0], [0, 0], [window_extent(1) - 1, 0], [0, 0]] if causal
      end

      # @return [TensorStream::Tensor]
      def call(input)
        as_image(input, extent: window_extent(1), stride: @strides[1], padding: @padding) { |images| super(images) }
      end

      # @api private
      def from_pytorch(tensors)
        tensors.to_h do |name, tensor|
          (name == "weight") ? ["kernel", tensor.transpose] : [name, tensor]
        end
      end

      private

      # The weight is stored without the height of 1.
      def kernel(x, *channels)
        stored = weight(:kernel, @size.drop(1) + channels, initializer: @initializer, dtype: x.dtype)
        TF.expand_dims(stored, 0)
      end
    end
  end
end
