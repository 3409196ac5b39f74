# frozen_string_literal: true

require_relative "../harness/training"

module Bench
  class Embedding < Training
    row "embedding", "128 rows of a 50,000x128 embedding, dense to 1000, SGD",
      sizes: {batch: 128, rows: 50_000, width: 128, classes: 1000}, target: 0.9, tolerance: 1e-5

    def layers = [[uniform(sizes.values_at(:rows, :width))], layer(sizes[:width], sizes[:classes])]

    def batch = [indices([sizes[:batch]], sizes[:rows]), indices([sizes[:batch]], sizes[:classes])]

    def optimizer = TensorStream::Train::GradientDescentOptimizer.new(0.1)

    def loss((table, output), x, y) = sparse_cross_entropy(dense(ts.nn.embedding_lookup(table.first, x), output), y)

    def flops = 6 * sizes[:batch] * sizes[:width] * sizes[:classes]
  end
end
