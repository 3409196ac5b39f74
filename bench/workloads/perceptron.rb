# frozen_string_literal: true

require_relative "../harness/training"

module Bench
  class Perceptron < Training
    row "perceptron", "4-256-3 with sigmoid, batch 1, SGD", sizes: {batch: 1, scale: 1.0}, target: 0.5, ruby_evaluator: true

    def layers = [layer(4, scaled(256)), layer(scaled(256), 3)]

    def batch = [uniform([sizes[:batch], 4]), one_hot(sizes[:batch], 3)]

    def optimizer = TensorStream::Train::GradientDescentOptimizer.new(0.01)

    def loss((hidden, output), x, y) = cross_entropy(dense(ts.sigmoid(dense(x, hidden)), output), y)
  end
end
