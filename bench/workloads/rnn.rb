# frozen_string_literal: true

require_relative "../harness/training"

module Bench
  class Rnn < Training
    row "rnn", "RNN, 15 unrolled steps, state 4, batch 5, Adagrad",
      sizes: {batch: 5, scale: 1.0, steps: 15}, target: 0.4, ruby_evaluator: true

    def layers = [layer(1 + scaled(4), scaled(4)), layer(scaled(4), 2)]

    def batch = sizes.values_at(:batch, :steps).then { |shape| [uniform(shape), indices(shape, 2)] }

    def optimizer = TensorStream::Train::AdagradOptimizer.new(0.3)

    def loss((cell, output), x, y)
      state = ts.zeros([sizes[:batch], scaled(4)])
      losses = ts.split(x, sizes[:steps], axis: 1).zip(ts.unstack(y, num: sizes[:steps], axis: 1)).map do |input, labels|
        state = ts.tanh(dense(ts.concat([input, state], 1), cell))
        ts.nn.sparse_softmax_cross_entropy_with_logits(labels:, logits: dense(state, output))
      end
      ts.reduce_mean(ts.stack(losses))
    end
  end
end
