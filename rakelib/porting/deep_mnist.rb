# frozen_string_literal: true

# The port of deep_mnist.py.
require "tensor_stream_rs"
require_relative "../../examples/fashion_mnist_data"

TensorStreamRs.numerics = :tensorflow
TF = tf = TensorStream
train_images, train_labels, test_images, test_labels = FashionMnist.train + FashionMnist.test

def dense(inputs, units, name)
  TF.name_scope(name) do
    weights = TF.Variable(TF.truncated_normal([Integer(inputs.shape[1]), units], stddev: 0.05), name: "weights")
    TF.nn.xw_plus_b(inputs, weights, TF.Variable(TF.constant(0.1, shape: [units])))
  end
end

def convolve(inputs, channels, name)
  TF.variable_scope(name) do
    kernel = TF.get_variable("kernel", [5, 5, inputs.get_shape[3], channels], initializer: TF.variance_scaling_initializer(2.0))
    bias = TF.get_variable("bias", [channels], initializer: TF.zeros_initializer)
    TF.add_to_collection("decay", TF.nn.l2_loss(kernel))
    active = TF.nn.relu(TF.nn.conv2d(inputs, kernel, strides: [1, 1, 1, 1], padding: "SAME") + bias)
    TF.nn.max_pool(active, ksize: [1, 2, 2, 1], strides: [1, 2, 2, 1], padding: "SAME")
  end
end

images = tf.placeholder(tf.uint8, [nil, 28, 28], name: "images")
labels = tf.placeholder(tf.int64, [nil], name: "labels")
keep_prob = tf.placeholder_with_default(1.0, [])

features = convolve(convolve(tf.image.convert_image_dtype(images[tf.ellipsis, tf.newaxis], tf.float32), 16, "conv1"), 32, "conv2")
flat = tf.reshape(features, [-1, features.shape[1..].num_elements])
logits = dense(tf.nn.dropout(tf.nn.relu(dense(flat, 256, "hidden")), keep_prob: keep_prob), 10, "output")
surprise = tf.nn.softmax_cross_entropy_with_logits_v2(labels: tf.one_hot(labels, depth: 10), logits: logits)
loss = tf.reduce_mean(surprise) + 1e-4 * tf.add_n(tf.get_collection("decay"))
tf.reduce_mean(tf.cast(tf.equal(tf.argmax(logits, axis: 1), labels), tf.float32), name: "accuracy")

step = tf.train.get_or_create_global_step
train = tf.train.AdamOptimizer(learning_rate: tf.train.cosine_decay(0.002, step, 1200)).minimize(loss, global_step: step)

tf.Session do |sess|
  sess.run(tf.global_variables_initializer)
  1200.times do |i|
    rows = (i % 600 * 100)...(i % 600 * 100 + 100)
    train.run(feed_dict: {images => train_images[rows], labels => train_labels[rows], keep_prob => 0.6})
  end
  puts "accuracy #{sess.run("accuracy:0", {"images:0" => test_images, "labels:0" => test_labels})}"
end
