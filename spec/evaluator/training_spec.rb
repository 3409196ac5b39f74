# frozen_string_literal: true

RSpec.describe "the same seeded training on both evaluators" do
  include Graphs

  def weights(*shape) = tf.variable(tf.random_normal(shape, stddev: 0.4))

  def mlp(x) = tf.matmul(tf.nn.dropout(tf.nn.relu(tf.matmul(x, weights(16, 6)) + weights(6)), 0.9), weights(6, 3))

  def cnn(x)
    features = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(tf.reshape(x, [-1, 4, 4, 1]), weights(3, 3, 1, 2), [1, 1, 1, 1], "SAME"), weights(2)))
    tf.matmul(tf.reshape(tf.tanh(tf.nn.conv2d(features, weights(2, 2, 2, 2), [1, 2, 2, 1], "VALID")), [-1, 8]), weights(8, 3))
  end

  def train(model, optimizer, evaluator)
    TensorStream::Graph.create_default
    tf.set_random_seed(7)
    random = Random.new(1)
    x, y = tf.placeholder(:float32, shape: [nil, 16]), tf.placeholder(:float32, shape: [nil, 3])
    feed_dict = {x => Array.new(4) { Array.new(16) { random.rand - 0.5 } }, y => Array.new(4) { |row| [1.0, 0.0, 0.0].rotate(row) }}
    loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(logits: send(model, x), labels: y))
    step = tf::Train.const_get(optimizer).new(0.1).minimize(loss)
    session = started(evaluator)
    losses = kernels = nil
    in_ruby = ops_run_in_ruby do
      kernels = TensorStreamRs.profile { losses = Array.new(6) { session.run(loss, step, feed_dict:).first } }.rows
    end
    [losses, in_ruby, kernels.map { |row| row.step.kernel }]
  end

  %i[mlp cnn].product(%i[GradientDescentOptimizer AdamOptimizer]) do |model, optimizer|
    it "gives the same losses for the #{model} with #{optimizer}", numerics: :ruby do
      (ruby_losses, ruby_ops, ruby_kernels), (losses, ops, kernels) = %i[ruby_evaluator rust_evaluator].map { |evaluator| train(model, optimizer, evaluator) }
      expect([ruby_ops, ruby_kernels]).to match([include(:mat_mul), be_empty])
      expect([ops, kernels]).to match([be_empty, include(/mat_mul/)])
      expect(losses).to be_values(ruby_losses, relative: 1e-10)
      expect(losses.last).to be < losses.first
    end
  end
end
