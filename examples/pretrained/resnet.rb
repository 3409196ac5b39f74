# frozen_string_literal: true

require "tensor_stream_rs"

module Pretrained
  # ResNet-18 up to its pooled features. The instance variables have the names of PyTorch's modules, so its weights load.
  class ResNet18 < TensorStreamRs::Layers::Layer
    include TensorStreamRs::Layers

    class Block < TensorStreamRs::Layers::Layer
      include TensorStreamRs::Layers

      def initialize(width, strides)
        @conv1, @conv2 = [strides, 1].map { |step| Conv2D.new(width, 3, strides: step, padding: 1, bias: false) }
        @bn1, @bn2 = BatchNorm.new, BatchNorm.new
        @downsample = Sequential.new(Conv2D.new(width, 1, strides:, bias: false), BatchNorm.new) if strides > 1
      end

      def call(x) = TensorStream.nn.relu(@bn2.call(@conv2.call(TensorStream.nn.relu(@bn1.call(@conv1.call(x))))) + (@downsample&.call(x) || x))
    end

    def initialize
      @conv1, @bn1 = Conv2D.new(64, 7, strides: 2, padding: 3, bias: false), BatchNorm.new
      @layer1, @layer2, @layer3, @layer4 = [64, 128, 256, 512].map { |width| Sequential.new(Block.new(width, (width == 64) ? 1 : 2), Block.new(width, 1)) }
    end

    def call(images)
      stem = MaxPool2D.new(3, strides: 2, padding: 1).call(TensorStream.nn.relu(@bn1.call(@conv1.call(images))))
      GlobalAvgPool.new.call([@layer1, @layer2, @layer3, @layer4].reduce(stem) { |x, stage| stage.call(x) })
    end
  end
end
