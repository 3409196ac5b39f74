# frozen_string_literal: true

require_relative "../harness/training"

module Bench
  class Mlp < Training
    SIZES = {batch: 100, scale: 1.0}.freeze

    row "mlp", "MLP 784-200-100-60-30-10, batch 100, Adam", sizes: SIZES, target: 0.75, tolerance: 1e-3, ruby_evaluator: true
    row "mlp_float64", "the MLP in float64", sizes: SIZES, dtype: :float64, target: 0.75, tolerance: 1e-3
    row "startup", "load, build the MLP, first step", sizes: SIZES, cold: true, target: 0.25, memory_target: 0.35

    def layers = widths.each_cons(2).map { |shape| layer(*shape) }

    def batch = [uniform([sizes[:batch], 784]), one_hot(sizes[:batch], 10)]

    def optimizer = TensorStream::Train::AdamOptimizer.new(0.001)

    def loss((*hidden, output), x, y)
      cross_entropy(dense(hidden.reduce(x) { |input, layer| ts.nn.relu(dense(input, layer)) }, output), y)
    end

    def flops = options[:cold] ? nil : sizes[:batch] * training_flops(widths.each_cons(2).map { |from, to| from * to })

    private

    def widths = [784, *[200, 100, 60, 30].map { |width| scaled(width) }, 10]
  end
end
