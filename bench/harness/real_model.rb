# frozen_string_literal: true

require_relative "training"

module Bench
  # Trains a model of a size that people really use. Its `row` names `other_sizes:`, at which it need only match the peer.
  class RealModel < Training
    def options = {dtype: ENV.fetch("BENCH_DTYPE", "float32").to_sym, memory_target: 0.5}.merge(super)

    def tolerance = (dtype == :float64) ? 1e-8 : float32_tolerance

    def target = default_sizes? ? super : 1.0

    def optimizer = TensorStream::Train::AdamOptimizer.new(0.001)

    private

    def float32_tolerance = 2e-4

    # A normalisation's scale and offset.
    def norm_layer(width) = [Tensor.new(shape: [width], dtype:) { @random.rand(0.9..1.1) }, uniform([width], 0.1)]
  end
end
