# frozen_string_literal: true

require "tensor_stream_rs"

TensorStreamRs.numerics = :tensorflow

# The network of ../fashion_mnist.rb, which train.rb fits and app.rb serves.
module Network
  WIDTHS = [784, 128, 64, 10].freeze
  PIXELS = WIDTHS.first
  FILE = ENV.fetch("MODEL_FILE", "fashion_mnist.safetensors")

  # @param weights [Hash{String => TensorStream::Tensor}] "kernel0", "bias0", "kernel1" and so on
  def self.logits(images, weights)
    (WIDTHS.size - 1).times.reduce(images / 255.0) do |x, layer|
      (layer.zero? ? x : TensorStream.nn.relu(x)).matmul(weights.fetch("kernel#{layer}")) + weights.fetch("bias#{layer}")
    end
  end
end
