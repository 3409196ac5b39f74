# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # A convolution of images, `[batch, height, width, channels]`. Sizes are one Integer or `[height, width]`.
    class Conv2D < Window
      # @param padding [Symbol, Integer, Array<Integer>] `:valid`, `:same`, or margins as in PyTorch
      # @param groups [Integer] the channels are split into so many groups, each with its share of the filters
      def initialize(filters, kernel_size, strides: 1, padding: :valid, dilation: 1, groups: 1, activation: nil, bias: true, initializer: nil, name: nil)
        super(name:)
        @filters, @groups = count(filters, "filters"), count(groups, "groups")
        @size, @strides, @dilation, @padding = pair(kernel_size, "kernel_size"), pair(strides, "strides"), pair(dilation, "dilation"), margins(padding)
        @activation, @bias, @initializer = Activation.function(activation), bias, initializer
      end

      # @return [TensorStream::Tensor]
      def call(input)
        x = floats(input, rank: 4)
        y = convolve(x, features(x))
        @activation.call(@bias ? y + weight(:bias, [features(y)], initializer: TF.zeros_initializer, dtype: x.dtype) : y)
      end

      # @api private
      def from_pytorch(tensors)
        tensors.to_h { |name, tensor| (name == "weight" && tensor.rank == 4) ? ["kernel", tensor.transpose(2, 3, 1, 0)] : [name, tensor] }
      end

      private

      def convolve(x, channels, filters = @filters, groups = @groups)
        unless (channels % groups).zero? && (filters % groups).zero?
          refuse("cannot split #{channels} channels and #{filters} filters into #{groups} groups")
        end
        taps = kernel(x, channels / groups, filters)
        slide = ->(images, part) { TF.nn.conv2d(images, part, [1, *@strides, 1], @padding, dilations: (@dilation unless @dilation.all?(1))) }
        return slide.call(x, taps) if groups == 1
        if groups == channels
          return TF.nn.depthwise_conv2d(x, TF.reshape(taps, [*@size, channels, filters / channels]), @strides, @padding, @dilation)
        end

        TF.concat(TF.split(x, groups, 3).zip(TF.split(taps, groups, 3)).map { |images, part| slide.call(images, part) }, 3)
      end

      def kernel(x, *channels) = weight(:kernel, @size + channels, initializer: @initializer, dtype: x.dtype)
    end

    # Convolves each channel alone.
    class DepthwiseConv2D < Conv2D
      # @param multiplier [Integer] the filters for each channel
      # @param options [Hash] as for {Conv2D}
      def initialize(kernel_size, multiplier: 1, **options) = super(multiplier, kernel_size, **options, groups: 1)

      private

      def convolve(x, channels) = super(x, channels, channels * @filters, channels)
    end

    # The transpose of {Conv2D}, which scales images up.
    class Conv2DTranspose < Conv2D
      # @param output_padding [Integer, Array<Integer>] further rows and columns at the far edges, fewer than the strides
      # @param options [Hash] as for {Conv2D}
      def initialize(filters, kernel_size, output_padding: 0, **options)
        super(filters, kernel_size, **options)
        @extra = output_padding.is_a?(Array) ? output_padding : [output_padding] * 2
        refuse("has no groups") if @groups > 1
        unless [0, 1].all? { |at| (0...((@padding == "SAME") ? 1 : @strides[at])).cover?(@extra[at]) }
          refuse("needs an output_padding below its strides, and none with :same")
        end
      end

      private

      def convolve(x, channels)
        shape = TF.shape(x)
        sides = [0, 1].map do |at|
          length = x.shape[at + 1].value || shape[at + 1]
          next length * @strides[at] if @padding == "SAME"

          (length - 1) * @strides[at] + ((@size[at] - 1) * @dilation[at] + 1 + @extra[at] - (@padding.is_a?(Array) ? @padding[at + 1].sum : 0))
        end
        TF.nn.conv2d_transpose(x, kernel(x, @filters, channels), [shape[0], *sides, @filters], @strides, @padding, dilations: @dilation)
      end
    end

    # A convolution of sequences, `[batch, steps, channels]`.
    class Conv1D < Conv2D
      # @param padding [Symbol, Integer] also `:causal`, with which no step sees a later one
      # @param options [Hash] as for {Conv2D}
      def initialize(filters, kernel_size, strides: 1, padding: :valid, dilation: 1, **options)
        causal = padding.to_s == "causal"
        super(filters, [1, kernel_size], strides: [1, strides], padding: causal ? :valid : along_width(padding, 0), dilation: [1, dilation], **options)
        @padding = [[0, 0], [0, 0], [(kernel_size - 1) * dilation, 0], [0, 0]] if causal
      end

      # @return [TensorStream::Tensor]
      def call(input)
        extent = (@size[1] - 1) * @dilation[1] + 1
        as_image(input, extent:, stride: @strides[1], padding: @padding) { |images| super(images) }
      end

      # @api private
      def from_pytorch(tensors) = tensors.to_h { |name, tensor| (name == "weight") ? ["kernel", tensor.transpose] : [name, tensor] }

      private

      def kernel(x, *channels) = TF.expand_dims(weight(:kernel, @size.drop(1) + channels, initializer: @initializer, dtype: x.dtype), 0)
    end
  end
end
