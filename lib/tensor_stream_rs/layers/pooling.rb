# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # The largest value in each window of an image.
    class MaxPool2D < Window
      # @param strides [Integer, Array<Integer>] by default the windows just touch
      # @param padding [Symbol, Integer, Array<Integer>] as for {Conv2D}
      def initialize(size = 2, strides: size, padding: :valid, name: nil)
        super(name:)
        @size = pair(size, "size")
        @strides = pair(strides, "strides")
        @padding = margins(padding)
      end

      # @return [TensorStream::Tensor]
      def call(input) = pool(floats(input, rank: 4))

      private

      def pool(images) = TF.nn.max_pool(images, @size, @strides, @padding)
    end

    # The mean of each window of an image. A margin counts as zeros, as in PyTorch;
    # the padding of `:same` does not count.
    class AvgPool2D < MaxPool2D
      private

      def pool(images)
        return TF.nn.avg_pool(images, @size, @strides, @padding) unless @padding.is_a?(Array)

        TF.nn.avg_pool(TF.pad(images, @padding), @size, @strides, "VALID")
      end
    end

    # The largest value in each window of a sequence.
    class MaxPool1D < Window
      # As {MaxPool2D#initialize}.
      def initialize(size = 2, strides: size, padding: :valid, name: nil)
        super(name:)
        image_pool = image_pool_class.new([1, size], strides: [1, strides], padding: along_width(padding))
        # Kept as a Method, so that the inner layer is not listed in `layers` or in a summary.
        @function = image_pool.method(:call)
        @size = size
        @stride = strides
        @padding = margins(along_width(padding))
      end

      # @return [TensorStream::Tensor]
      def call(input)
        x = floats(input, rank: 3)
        refuse("takes padded sequences only with padding: :valid") if @padding != "VALID" && mask_of(x)

        as_image(x, extent: @size, stride: @stride, padding: @padding) { |image| @function.call(image) }
      end

      private

      def image_pool_class = MaxPool2D
    end

    # The mean of each window of a sequence.
    class AvgPool1D < MaxPool1D
      private

      def image_pool_class = AvgPool2D
    end
  end
end
