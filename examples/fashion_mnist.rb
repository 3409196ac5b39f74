# frozen_string_literal: true

# Trains a classifier on Fashion-MNIST, then times the same training step on TensorStream's Ruby evaluator.
# Given a path, it also exports the model there.
require "ruby-progressbar"
require "ruby-progressbar/outputs/null"
require "tensor_stream_rs"
require_relative "fashion_mnist_data"

EPOCHS = 6
BATCH = 100

TensorStreamRs.numerics = :tensorflow # True float32. The default computes in doubles, as the Ruby evaluator does.
ts = TensorStream
ts.set_random_seed(1)
random = Random.new(1)

def dense(inputs, from, to)
  weights = TensorStream.variable(TensorStream.random_normal([from, to], stddev: Math.sqrt(2.0 / from)))
  inputs.matmul(weights) + TensorStream.variable(TensorStream.zeros([to]))
end

def seconds
  start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  yield
  Process.clock_gettime(Process::CLOCK_MONOTONIC) - start
end

images = ts.placeholder(:float32, shape: [nil, 784])
labels = ts.placeholder(:int32, shape: [nil])
rate = ts.placeholder(:float32, shape: [])
hidden = [784, 128, 64].each_cons(2).reduce(images / 255.0) { |layer, (from, to)| ts.nn.relu(dense(layer, from, to)) }
logits = dense(hidden, 64, 10)
loss = ts.reduce_mean(ts.nn.sparse_softmax_cross_entropy_with_logits(logits: logits, labels: labels))
train = TensorStream::Train::AdamOptimizer.new(rate).minimize(loss)
accuracy = ts.reduce_mean(ts.cast(ts.equal(ts.argmax(logits, 1, output_type: :int32), labels), :float32))

train_images, train_labels = FashionMnist.train
test_images, test_labels = FashionMnist.test
batch = ->(rows, epoch) { {images => train_images[rows].reshape(-1, 784), labels => train_labels[rows], rate => 0.004 * 0.7**epoch} }
rows = (0...train_labels.size).to_a
steps = rows.size / BATCH

session = ts.session
session.run(ts.global_variables_initializer)
bar = ProgressBar.create(total: EPOCHS * steps, format: "%c/%C steps %B %e", length: 60, output: $stdout.tty? ? $stdout : ProgressBar::Outputs::Null)
rust_time = 0.0
1.upto(EPOCHS) do |epoch|
  rows.shuffle(random: random).each_slice(BATCH) do |chosen|
    rust_time += seconds { session.run(train, feed_dict: batch.call(chosen, epoch)) }
    bar.increment
  end
  right = session.run(accuracy, feed_dict: {images => test_images.reshape(-1, 784), labels => test_labels})
  bar.clear
  puts format("epoch %d  test accuracy %.1f%%", epoch, 100 * right)
end
TensorStreamRs.export_onnx(ARGV[0], inputs: {images:}, outputs: {logits:}) if ARGV[0]

puts "Timing one step on the Ruby evaluator..."
rust_step = rust_time / (EPOCHS * steps)
ruby_step = seconds { ts.session(:ruby_evaluator).run(train, feed_dict: batch.call(0...BATCH, EPOCHS)) }
puts format("time per step: Rust %.2f ms, Ruby %.0f ms (%.0f times faster)", 1000 * rust_step, 1000 * ruby_step, ruby_step / rust_step)
