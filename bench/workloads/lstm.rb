# frozen_string_literal: true

require_relative "../harness/real_model"

module Bench
  class Lstm < RealModel
    row "lstm", "LSTM by `scan`, 64 steps of width 256, batch 32",
      sizes: {batch: 32, steps: 64, width: 256, words: 100}, target: 0.9,
      other_sizes: {wider: {batch: 20, steps: 35, width: 400}, longer: {batch: 64, steps: 100, width: 96}}

    def layers = [[uniform([sizes[:words], width])], layer(2 * width, 4 * width), layer(width, sizes[:words])]

    def batch = Array.new(2) { indices(sizes.values_at(:batch, :steps), sizes[:words]) }

    def loss((tables, gates, output), x, y)
      zeros = ts.zeros([sizes[:batch], width], dtype:)
      embedded = ts.nn.embedding_lookup(tables.first, ts.transpose(x))
      _cells, hidden = ts.scan(->(state, row) { step(state, row, gates) }, embedded, initializer: [zeros, zeros])
      sparse_cross_entropy(dense(hidden, output), ts.transpose(y))
    end

    def flops = 6 * sizes[:batch] * sizes[:steps] * width * (8 * width + sizes[:words])

    private

    def width = sizes[:width]

    # The gates are in PyTorch's order.
    def step((cell, hidden), x, gates)
      input, forget, candidate, show = ts.split(dense(ts.concat([x, hidden], 1), gates), 4, axis: 1)
      cell = ts.sigmoid(forget) * cell + ts.sigmoid(input) * ts.tanh(candidate)
      [cell, ts.sigmoid(show) * ts.tanh(cell)]
    end
  end
end
