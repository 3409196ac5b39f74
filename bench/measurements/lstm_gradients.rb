# frozen_string_literal: true

require_relative "../harness/measurement"

module Bench
  class LstmGradients < Measurement
    STATE = 32

    row "lstm_gradients", "`minimize` on a fused-gate LSTM", sizes: {steps: 100}

    def measure
      steps = sizes[:steps]
      short, long = Array.new(3) { [steps, 10 * steps].map { |length| time_to_minimize(length) } }.transpose.map(&:min)
      [
        finding("#{definition.title} of #{steps} steps, against 10 ms a step", short, steps / 100.0, :seconds, goal: 1),
        finding("the same of #{10 * steps} steps, against #{steps}", long, short, :seconds, goal: 12)
      ]
    end

    private

    def time_to_minimize(steps)
      ts.reset_default_graph
      loss = unrolled_loss(steps)
      GC.start
      elapsed { TensorStream::Train::AdamOptimizer.new.minimize(loss) }
    end

    def unrolled_loss(steps)
      weights, bias = [[2 * STATE, 4 * STATE], [4 * STATE]].map { |shape| ts.variable(uniform(shape)) }
      output = cell = ts.zeros([8, STATE])
      steps.times do
        x = ts.placeholder(:float32, shape: [8, STATE])
        input, candidate, forget, show = ts.split(ts.matmul(ts.concat([x, output], 1), weights) + bias, 4, axis: 1)
        cell = cell * ts.sigmoid(forget) + ts.sigmoid(input) * ts.tanh(candidate)
        output = ts.tanh(cell) * ts.sigmoid(show)
      end
      ts.reduce_mean(ts.square(output))
    end
  end
end
