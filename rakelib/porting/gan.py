"""A GAN that learns points on a noisy ring. gan.rb is its port."""
import math

import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()


def layer(inputs, units, name):
    with tf.variable_scope(name):
        weights = tf.get_variable("w", [inputs.shape[1], units], initializer=tf.orthogonal_initializer(gain=1.2))
        return tf.matmul(inputs, weights) + tf.get_variable("b", [units], initializer=tf.constant_initializer(0.0))


def generator(noise):
    with tf.variable_scope("generator", reuse=tf.AUTO_REUSE):
        return layer(tf.nn.selu(layer(tf.nn.tanh(layer(noise, 64, "first")), 64, "second")), 2, "out")


def discriminator(points):
    hidden = tf.nn.leaky_relu(layer(tf.nn.leaky_relu(layer(points, 64, "first"), alpha=0.2), 64, "second"), 0.2)
    return layer(hidden, 1, "out")[:, 0]


def cross_entropy(logits, label):
    return tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(logits=logits, labels=tf.ones_like(logits) * label))


angles = tf.random_uniform([256], -math.pi, math.pi)
real = tf.stack([tf.cos(angles), tf.sin(angles)], 1) * tf.random_normal([256, 1], mean=2.0, stddev=0.1)
with tf.variable_scope("discriminator") as scope:
    real_logits = discriminator(real)
    scope.reuse_variables()
    fake_logits = discriminator(generator(tf.random_normal([256, 4])))

step = tf.train.get_or_create_global_step()
rate = tf.train.polynomial_decay(0.002, step, 6000, end_learning_rate=0.0)
generator_variables = [var for var in tf.trainable_variables() if "generator" in var.name]
judge_variables = tf.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES, scope="discriminator/(first|second|out)")
judge = tf.train.AdamOptimizer(rate, beta1=0.5).minimize(cross_entropy(real_logits, 1.0) + cross_entropy(fake_logits, 0.0), var_list=judge_variables)
forge = tf.train.AdamOptimizer(rate, beta1=0.5).minimize(cross_entropy(fake_logits, 1.0), step, generator_variables)

with tf.variable_scope("discriminator"):
    samples = generator(tf.random_normal([10000, 4]))
radii = tf.norm(samples, axis=1)
on_ring = tf.boolean_mask(samples, (radii > 1.7) & (radii < 2.3))
sectors = tf.bincount(tf.to_int32((tf.atan2(on_ring[:, 1], on_ring[:, 0]) + math.pi) * 4 / math.pi), minlength=8, maxlength=8)

with tf.Session() as sess:
    tf.global_variables_initializer().run()
    for _ in range(6000):
        sess.run(judge)
        sess.run(forge)
    # The share of the samples that lie on the ring, counting no eighth of it for more than its due.
    print("coverage", tf.divide(tf.reduce_sum(tf.minimum(sectors, 1250)), 10000).eval())
