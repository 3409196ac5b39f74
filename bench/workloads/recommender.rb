# frozen_string_literal: true

require_relative "../harness/real_model"

module Bench
  class Recommender < RealModel
    row "recommender", "recommender, two tables of 200,000x64, batch 1,024, Adagrad",
      sizes: {batch: 1024, rows: 200_000, width: 64}, target: 0.25, tolerance: 1e-5,
      other_sizes: {wider: {batch: 4096, rows: 50_000, width: 100}, longer: {batch: 300, rows: 500_000, width: 24}}

    def layers = [Array.new(2) { uniform(sizes.values_at(:rows, :width), 0.5) }]

    # Users, items and ratings.
    def batch = [*Array.new(2) { indices([sizes[:batch]], sizes[:rows]) }, uniform([sizes[:batch]])]

    def optimizer = TensorStream::Train::AdagradOptimizer.new(0.1)

    def loss(layers, user, item, rating)
      users, items = layers.first
      predicted = ts.reduce_sum(ts.nn.embedding_lookup(users, user) * ts.nn.embedding_lookup(items, item), 1)
      ts.reduce_mean(ts.square(predicted - rating))
    end
  end
end
