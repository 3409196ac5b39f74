# frozen_string_literal: true

require_relative "training"

module Bench
  # Trains a model of a size that people really use. Its `row` names `other_sizes:`, at which it need only match the peer.
  class RealModel < Training
    def options = {tolerance: 2e-4, memory_target: 0.5}.merge(super)

    def target = default_sizes? ? super : 1.0

    def optimizer = TensorStream::Train::AdamOptimizer.new(0.001)

    private

    # A normalisation's scale and offset.
    def norm_layer(width) = [Tensor.new(shape: [width], dtype:) { @random.rand(0.9..1.1) }, uniform([width], 0.1)]
  end
end
