# frozen_string_literal: true

# The port of gan.py.
require "tensor_stream_rs"

TensorStreamRs.numerics = :tensorflow
TF = tf = TensorStream

def layer(inputs, units, name)
  TF.variable_scope(name) do
    weights = TF.get_variable("w", [inputs.shape[1], units], initializer: TF.orthogonal_initializer(gain: 1.2))
    TF.matmul(inputs, weights) + TF.get_variable("b", [units], initializer: TF.constant_initializer(0.0))
  end
end

def generator(noise)
  TF.variable_scope("generator", reuse: TF::AUTO_REUSE) do
    layer(TF.nn.selu(layer(TF.nn.tanh(layer(noise, 64, "first")), 64, "second")), 2, "out")
  end
end

def discriminator(points)
  hidden = TF.nn.leaky_relu(layer(TF.nn.leaky_relu(layer(points, 64, "first"), alpha: 0.2), 64, "second"), 0.2)
  layer(hidden, 1, "out")[0.., 0]
end

def cross_entropy(logits, label)
  TF.reduce_mean(TF.nn.sigmoid_cross_entropy_with_logits(logits: logits, labels: TF.ones_like(logits) * label))
end

angles = tf.random_uniform([256], -Math::PI, Math::PI)
real = tf.stack([tf.cos(angles), tf.sin(angles)], 1) * tf.random_normal([256, 1], mean: 2.0, stddev: 0.1)
real_logits = fake_logits = nil
tf.variable_scope("discriminator") do |scope|
  real_logits = discriminator(real)
  scope.reuse_variables
  fake_logits = discriminator(generator(tf.random_normal([256, 4])))
end

step = tf.train.get_or_create_global_step
rate = tf.train.polynomial_decay(0.002, step, 6000, end_learning_rate: 0.0)
generator_variables = tf.trainable_variables.select { |var| var.name.include?("generator") }
judge_variables = tf.get_collection(tf::GraphKeys::TRAINABLE_VARIABLES, scope: "discriminator/(first|second|out)")
judge = tf.train.AdamOptimizer(rate, beta1: 0.5).minimize(cross_entropy(real_logits, 1.0) + cross_entropy(fake_logits, 0.0), var_list: judge_variables)
forge = tf.train.AdamOptimizer(rate, beta1: 0.5).minimize(cross_entropy(fake_logits, 1.0), step, generator_variables)

samples = tf.variable_scope("discriminator") { generator(tf.random_normal([10000, 4])) }
radii = tf.norm(samples, axis: 1)
on_ring = tf.boolean_mask(samples, (radii > 1.7) & (radii < 2.3))
sectors = tf.bincount(tf.to_int32((tf.atan2(on_ring[0.., 1], on_ring[0.., 0]) + Math::PI) * 4 / Math::PI), minlength: 8, maxlength: 8)

tf.Session do |sess|
  tf.global_variables_initializer.run
  6000.times do
    sess.run(judge)
    sess.run(forge)
  end
  puts "coverage #{tf.divide(tf.reduce_sum(tf.minimum(sectors, 1250)), 10000).eval}"
end
