# frozen_string_literal: true

require_relative "../harness/training"

module Bench
  class Regression < Training
    row "regression", "scalar regression, SGD", target: 0.35, ruby_evaluator: true

    def layers = [[uniform([]), uniform([])]]

    def batch = [uniform([]), uniform([])]

    def optimizer = TensorStream::Train::GradientDescentOptimizer.new(0.01)

    def loss(layers, x, y)
      weight, bias = layers.first
      (x * weight + bias - y)**2 / 2
    end
  end
end
