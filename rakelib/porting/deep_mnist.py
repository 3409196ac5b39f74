"""A deep convolutional classifier of Fashion-MNIST. deep_mnist.rb is its port."""
import gzip
import os

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
folder = os.environ.get("FASHION_MNIST_DIR", "/usr/share/datasets/fashion-mnist")
train_images, train_labels, test_images, test_labels = (
    np.frombuffer(gzip.open(f"{folder}/{part}-{kind}-ubyte.gz").read(), np.uint8, offset=offset).reshape(shape)
    for part in ("train", "t10k") for kind, offset, shape in (("images-idx3", 16, (-1, 28, 28)), ("labels-idx1", 8, -1))
)


def dense(inputs, units, name):
    with tf.name_scope(name):
        weights = tf.Variable(tf.truncated_normal([int(inputs.shape[1]), units], stddev=0.05), name="weights")
        return tf.nn.xw_plus_b(inputs, weights, tf.Variable(tf.constant(0.1, shape=[units])))


def convolve(inputs, channels, name):
    with tf.variable_scope(name):
        kernel = tf.get_variable("kernel", [5, 5, inputs.get_shape()[3], channels], initializer=tf.variance_scaling_initializer(2.0))
        bias = tf.get_variable("bias", [channels], initializer=tf.zeros_initializer())
        tf.add_to_collection("decay", tf.nn.l2_loss(kernel))
        active = tf.nn.relu(tf.nn.conv2d(inputs, kernel, strides=[1, 1, 1, 1], padding="SAME") + bias)
        return tf.nn.max_pool(active, ksize=[1, 2, 2, 1], strides=[1, 2, 2, 1], padding="SAME")


images = tf.placeholder(tf.uint8, [None, 28, 28], name="images")
labels = tf.placeholder(tf.int64, [None], name="labels")
keep_prob = tf.placeholder_with_default(1.0, [])

features = convolve(convolve(tf.image.convert_image_dtype(images[..., tf.newaxis], tf.float32), 16, "conv1"), 32, "conv2")
flat = tf.reshape(features, [-1, features.shape[1:].num_elements()])
logits = dense(tf.nn.dropout(tf.nn.relu(dense(flat, 256, "hidden")), keep_prob=keep_prob), 10, "output")
surprise = tf.nn.softmax_cross_entropy_with_logits_v2(labels=tf.one_hot(labels, depth=10), logits=logits)
loss = tf.reduce_mean(surprise) + 1e-4 * tf.add_n(tf.get_collection("decay"))
tf.reduce_mean(tf.cast(tf.equal(tf.argmax(logits, axis=1), labels), tf.float32), name="accuracy")

step = tf.train.get_or_create_global_step()
train = tf.train.AdamOptimizer(learning_rate=tf.train.cosine_decay(0.002, step, 1200)).minimize(loss, global_step=step)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for i in range(1200):
        rows = slice(i % 600 * 100, i % 600 * 100 + 100)
        train.run(feed_dict={images: train_images[rows], labels: train_labels[rows], keep_prob: 0.6})
    print("accuracy", sess.run("accuracy:0", {"images:0": test_images, "labels:0": test_labels}))
