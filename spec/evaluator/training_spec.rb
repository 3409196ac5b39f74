# frozen_string_literal: true

RSpec.describe "the same seeded training on both evaluators", numerics: :ruby do
  include Graphs

  def weights(*shape) = tf.variable(tf.random_normal(shape, stddev: 0.4))

  def mlp(x)
    hidden = tf.nn.relu(tf.matmul(x, weights(16, 6)) + weights(6))
    tf.matmul(tf.nn.dropout(hidden, 0.9), weights(6, 3))
  end

  def cnn(x)
    images = tf.reshape(x, [-1, 4, 4, 1])
    first = tf.nn.conv2d(images, weights(3, 3, 1, 2), [1, 1, 1, 1], "SAME")
    first = tf.nn.relu(tf.nn.bias_add(first, weights(2)))
    second = tf.tanh(tf.nn.conv2d(first, weights(2, 2, 2, 2), [1, 2, 2, 1], "VALID"))
    tf.matmul(tf.reshape(second, [-1, 8]), weights(8, 3))
  end

  # Takes six steps in a new graph. Returns their losses, the ops that ran in Ruby and the kernels that ran in Rust.
  def train(model, optimizer, evaluator)
    TensorStream::Graph.create_default
    tf.set_random_seed(7)
    x = tf.placeholder(:float32, shape: [nil, 16])
    labels = tf.placeholder(:float32, shape: [nil, 3])
    loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(logits: send(model, x), labels:))
    step = optimizer.new(0.1).minimize(loss)

    random = Random.new(1)
    feed_dict = {
      x => Array.new(4) { Array.new(16) { random.rand - 0.5 } },
      labels => Array.new(4) { |row| [1.0, 0.0, 0.0].rotate(row) }
    }
    session = started(evaluator)
    losses = []
    profile = nil
    ruby_ops = ops_run_in_ruby do
      profile = TensorStreamRs.profile { 6.times { losses << session.run(loss, step, feed_dict:).first } }
    end
    {losses:, ruby_ops:, kernels: profile.rows.map { |row| row.step.kernel }}
  end

  optimizers = [TensorStream::Train::GradientDescentOptimizer, TensorStream::Train::AdamOptimizer]

  %i[mlp cnn].product(optimizers) do |model, optimizer|
    it "gives the same falling losses for the #{model} with #{optimizer}" do
      on_ruby = train(model, optimizer, :ruby_evaluator)
      on_rust = train(model, optimizer, :rust_evaluator)

      # Each evaluator did its own work, so neither is compared with itself.
      expect(on_ruby).to include(ruby_ops: include(:mat_mul), kernels: be_empty)
      expect(on_rust).to include(ruby_ops: be_empty, kernels: include(/mat_mul/))

      expect(on_rust[:losses]).to be_values(on_ruby[:losses], relative: 1e-10)
      expect(on_rust[:losses].last).to be < on_rust[:losses].first
    end
  end
end
