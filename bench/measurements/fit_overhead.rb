# frozen_string_literal: true

require_relative "../harness/measurement"

module Bench
  class FitOverhead < Measurement
    row "fit_overhead", "an epoch through `fit`, against the same steps through `Session#run`"

    ROWS = 60_000
    BATCH = 100

    def measure
      TensorStreamRs.numerics = :tensorflow
      x = uniform([ROWS, 784])
      y = indices([ROWS], 10)
      ours, bare = fastest(fitted_epoch(x, y), bare_epoch(x, y), rounds: 15)
      [finding("#{title}: MLP 784-128-10 with dropout, batch #{BATCH}", ours, bare, :seconds, goal: 1.1)]
    end

    private

    def net
      layers = ts.layers
      hidden = layers::Dense.new(128, activation: :relu)
      layers::Sequential.new(hidden, layers::Dropout.new(0.2), layers::Dense.new(10))
    end

    def fitted_epoch(x, y)
      trainer = TensorStreamRs::Trainer.new(net, loss: :sparse_cross_entropy, metrics: [:accuracy])
      ->(_) { trainer.fit(x, y, batch_size: BATCH, verbose: false) }
    end

    def bare_epoch(x, y)
      inputs = ts.placeholder(:float32, [nil, 784])
      labels = ts.placeholder(:int32, [nil])
      runner = session
      logits = net.call(inputs, training: true)
      loss = ts.reduce_mean(ts.nn.sparse_softmax_cross_entropy_with_logits(labels:, logits:))
      step = ts.train.AdamOptimizer.minimize(loss)
      runner.run(ts.global_variables_initializer)
      lambda do |_|
        (0...ROWS).to_a.shuffle.each_slice(BATCH) do |rows|
          runner.run(loss, step, feed_dict: {inputs => x[rows], labels => y[rows]})
        end
      end
    end
  end
end
