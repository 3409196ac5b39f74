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
        @size = size
        @stride = strides
        @padding = margins(along_width(padding, 0))
      end

      # @return [TensorStream::Tensor]
      def call(input)
        x = floats(input, rank: 3)
        refuse("takes padded sequences only with padding: :valid") if @padding != "VALID" && mask_of(x)

        as_image(x, extent: @size, stride: @stride, padding: @padding) { |image| @function.call(image) }
      end

      private

      def images = MaxPool2D
    end

    # The mean of each window of a sequence.
    class AvgPool1D < MaxPool1D
      private

      def images = AvgPool2D
    end

    # The mean of each channel, over a whole image or sequence. Padding does not count.
    class GlobalAvgPool < Layer
      # @return [TensorStream::Tensor] `[batch, channels]`
      def call(input)
        x = floats(input)
        rank = x.shape.ndims
        refuse("takes images or sequences, not shape #{x.shape.shape.inspect}") unless rank && rank > 2

        axes = (1...rank - 1).to_a
        mask = mask_of(x)
        mask ? pool_real_steps(x, mask, axes) : pool(x, axes)
      end

      private

      def pool(x, axes) = TF.reduce_mean(x, axes)

      def pool_real_steps(x, mask, axes)
        steps = TF.reduce_sum(TF.expand_dims(TF.cast(mask, x.dtype), -1), axes)
        TF.reduce_sum(zero_padding(x, mask), axes) / TF.maximum(steps, 1)
      end
    end

    # The largest value of each channel, over a whole image or sequence. Padding does not count.
    class GlobalMaxPool < GlobalAvgPool
      private

      def pool(x, axes) = TF.reduce_max(x, axes)

      # A sequence that is all padding gives zeros.
      def pool_real_steps(x, mask, axes)
        real = TF.expand_dims(mask, -1)
        largest = TF.reduce_max(TF.where(real, x, TF.zeros_like(x) - Float::INFINITY), axes)
        TF.where(TF.reduce_any(real, axes), largest, TF.zeros_like(largest))
      end
    end
  end
end
