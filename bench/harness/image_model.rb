# frozen_string_literal: true

require_relative "real_model"

module Bench
  # Classifies images by convolutions with batch norm, a mean over the image and a dense layer.
  #
  # A subclass defines `convolutions`, in the order of its layers, and `features(layers, images)`.
  class ImageModel < RealModel
    CLASSES = 10

    # `side` is the output's. A depthwise filter has one output for each of its channels.
    Convolution = Struct.new(:filter, :channels, :side)

    def layers
      normalised = convolutions.map { |convolution| [filter_for(convolution), *norm_layer(convolution.channels)] }
      [*normalised, layer(convolutions.last.channels, CLASSES)]
    end

    def batch = [uniform([*sizes.values_at(:batch, :side, :side), 3]), indices([sizes[:batch]], CLASSES)]

    def loss((*hidden, output), x, y) = sparse_cross_entropy(dense(ts.reduce_mean(features(hidden, x), [1, 2]), output), y)

    def flops
      multiplications = convolutions.map { |convolution| convolution.filter.reduce(:*) * convolution.side**2 }
      sizes[:batch] * training_flops([*multiplications, convolutions.last.channels * CLASSES])
    end

    private

    # Rounding flips a few relus, and Adam makes a full step of each small gradient. By the fourth loss, PyTorch in
    # float32 is 2e-3 from itself in float64.
    def float32_tolerance = 5e-3

    def full(kernel, from, to, side) = Convolution.new([kernel, kernel, from, to], to, side)

    def depthwise(channels, side) = Convolution.new([3, 3, channels, 1], channels, side)

    def strided(side, stride) = side.fdiv(stride).ceil

    def filter_for(convolution)
      fan_in = convolution.filter.reduce(:*) / convolution.channels
      uniform(convolution.filter, Math.sqrt(3.0 / fan_in))
    end

    def convolve(x, (filter, *norm), stride = 1) = batch_norm(ts.nn.conv2d(x, filter, [1, stride, stride, 1], "SAME"), *norm)

    def batch_norm(x, scale, offset)
      mean, variance = ts.nn.moments(x, [0, 1, 2])
      ts.nn.batch_normalization(x, mean, variance, offset, scale, 1e-5)
    end
  end
end
