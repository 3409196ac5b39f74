# frozen_string_literal: true

# Trains a convolutional network with pooling and batch normalisation on Fashion-MNIST.
# Given a path, it also exports the model there.
require "tensor_stream_rs"
require_relative "fashion_mnist_data"

EPOCHS = 4
BATCH = 100

TensorStreamRs.numerics = :tensorflow
ts = TensorStream
ts.set_random_seed(1)
random = Random.new(1)

def weights(*shape) = TensorStream.variable(TensorStream.random_normal(shape, stddev: Math.sqrt(2.0 / shape[...-1].reduce(:*))))

def filled(size, value) = TensorStream.variable(TensorStream.ones([size]) * value)

# Training normalises by the statistics of the batch. Testing uses their running averages.
class BatchNorm
  # @return [Array<TensorStream::Tensor>] the ops that move the averages, to run with each training step
  attr_reader :updates

  def initialize(channels)
    @offset, @scale = filled(channels, 0.0), filled(channels, 1.0)
    @averages = Array.new(2) { TensorStream.variable(TensorStream.zeros([channels]), trainable: false) }
  end

  def call(inputs, training:)
    statistics = training ? TensorStream.nn.moments(inputs, axes: [0, 1, 2]) : @averages
    @updates = @averages.zip(statistics).map { |average, latest| average.assign(average * 0.95 + latest * 0.05) } if training
    TensorStream.nn.batch_normalization(inputs, *statistics, @offset, @scale, 1e-5)
  end
end

filters = [weights(3, 3, 1, 16), weights(3, 3, 16, 32)]
norms = [BatchNorm.new(16), BatchNorm.new(32)]
hidden_weights, hidden_bias = weights(7 * 7 * 32, 128), filled(128, 0.0)
output_weights, output_bias = weights(128, 10), filled(10, 0.0)

images = ts.placeholder(:float32, shape: [nil, 28, 28])
labels = ts.placeholder(:int32, shape: [nil])
rate = ts.placeholder(:float32, shape: [])

logits = lambda do |training:|
  features = filters.zip(norms).reduce(ts.reshape(images / 255.0, [-1, 28, 28, 1])) do |layer, (filter, norm)|
    pooled = ts.nn.max_pool(ts.nn.conv2d(layer, filter, [1, 1, 1, 1], "SAME"), 2, 2, "VALID")
    ts.nn.relu(norm.call(pooled, training: training))
  end
  hidden = ts.nn.relu(ts.reshape(features, [-1, 7 * 7 * 32]).matmul(hidden_weights) + hidden_bias)
  hidden.matmul(output_weights) + output_bias
end

loss = ts.reduce_mean(ts.nn.sparse_softmax_cross_entropy_with_logits(logits: logits.call(training: true), labels: labels))
train = ts.group([*norms.flat_map(&:updates), TensorStream::Train::AdamOptimizer.new(rate).minimize(loss)])
test_logits = logits.call(training: false)
right = ts.reduce_sum(ts.cast(ts.equal(ts.argmax(test_logits, 1, output_type: :int32), labels), :int32))

train_images, train_labels = FashionMnist.train
test_images, test_labels = FashionMnist.test

session = ts.session
session.run(ts.global_variables_initializer)
start = Time.now
EPOCHS.times do |epoch|
  (0...train_labels.size).to_a.shuffle(random: random).each_slice(BATCH) do |rows|
    session.run(train, feed_dict: {images => train_images[rows], labels => train_labels[rows], rate => 0.002 * 0.5**epoch})
  end
  total = (0...test_labels.size).each_slice(500).sum do |rows|
    session.run(right, feed_dict: {images => test_images[rows], labels => test_labels[rows]})
  end
  puts format("epoch %d  test accuracy %.1f%%  after %.0f s", epoch + 1, 100.0 * total / test_labels.size, Time.now - start)
end
TensorStreamRs.export_onnx(ARGV[0], inputs: {images:}, outputs: {logits: test_logits}) if ARGV[0]
