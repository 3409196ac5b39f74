# frozen_string_literal: true

require_relative "../harness/training"

module Bench
  class Cnn < Training
    STRIDES = [1, 2, 2].freeze

    row "cnn", "CNN 6x6x6, 5x5x12, 4x4x24, 200, 10 on 28x28, batch 100, Adam",
      sizes: {batch: 100, scale: 1.0, side: 28, kernel1: 6, kernel2: 5, kernel3: 4}, target: 0.6, tolerance: 1e-3

    def layers = shapes.map { |shape| layer(*shape) }

    def batch = [uniform([sizes[:batch], sizes[:side], sizes[:side], 1]), one_hot(sizes[:batch], 10)]

    def optimizer = TensorStream::Train::AdamOptimizer.new(0.001)

    def loss((*convolutions, hidden, output), x, y)
      features = convolutions.zip(STRIDES).reduce(x) do |image, ((filter, bias), stride)|
        ts.nn.relu(ts.nn.conv2d(image, filter, [1, stride, stride, 1], "SAME") + bias)
      end
      cross_entropy(dense(ts.nn.relu(dense(ts.reshape(features, [-1, shapes[-2].first]), hidden)), output), y)
    end

    def flops = sizes[:batch] * training_flops(shapes.zip(pixels).map { |shape, uses| shape.reduce(:*) * (uses || 1) })

    private

    # Of each convolution's output.
    def pixels = (1..STRIDES.size).map { |depth| sizes[:side].fdiv(STRIDES.first(depth).reduce(:*)).ceil**2 }

    def shapes
      channels = [1, scaled(6), scaled(12), scaled(24)]
      kernels = sizes.values_at(:kernel1, :kernel2, :kernel3)
      filters = kernels.zip(channels.each_cons(2)).map { |kernel, (from, to)| [kernel, kernel, from, to] }
      [*filters, [pixels.last * channels.last, scaled(200)], [scaled(200), 10]]
    end
  end
end
