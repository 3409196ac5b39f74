# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # The largest value in each window of an image.
    class MaxPool2D < Window
      # @param strides [Integer, Array<Integer>] by default the windows just touch
      # @param padding [Symbol, Integer, Array<Integer>] as for {Conv2D}
      def initialize(size = 2, strides: size, padding: :valid, name: nil)
        super(name:)
        @size, @strides, @padding = pair(size, "size"), pair(strides, "strides"), margins(padding)
      end

      # @return [TensorStream::Tensor]
      def call(input) = pool(floats(input, rank: 4))

      private

      def pool(images) = TF.nn.max_pool(images, @size, @strides, @padding)
    end

    # The mean of each window of an image. A margin counts as zeros, as in PyTorch; the padding of `:same` does not count.
    class AvgPool2D < MaxPool2D
      private

      def pool(images)
        @padding.is_a?(Array) ? TF.nn.avg_pool(TF.pad(images, @padding), @size, @strides, "VALID") : TF.nn.avg_pool(images, @size, @strides, @padding)
      end
    end

    # The largest value in each window of a sequence.
    class MaxPool1D < Window
      # As {MaxPool2D#initialize}.
      def initialize(size = 2, strides: size, padding: :valid, name: nil)
        super(name:)
        @function = images.new([1, size], strides: [1, strides], padding: along_width(padding, 0)).method(:call)
      end

      # @return [TensorStream::Tensor]
      def call(input) = as_image(input) { |image| @function.call(image) }

      private

      def images = MaxPool2D
    end

    # The mean of each window of a sequence.
    class AvgPool1D < MaxPool1D
      private

      def images = AvgPool2D
    end

    # The mean of each channel, over a whole image or sequence.
    class GlobalAvgPool < Layer
      # @return [TensorStream::Tensor] `[batch, channels]`
      def call(input)
        x = floats(input)
        rank = x.shape.ndims
        (rank && rank > 2) ? pool(x, (1...rank - 1).to_a) : refuse("takes images or sequences, not shape #{x.shape.shape.inspect}")
      end

      private

      def pool(x, axes) = TF.reduce_mean(x, axes)
    end

    # The largest value of each channel, over a whole image or sequence.
    class GlobalMaxPool < GlobalAvgPool
      private

      def pool(x, axes) = TF.reduce_max(x, axes)
    end
  end
end
