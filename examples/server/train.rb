# frozen_string_literal: true

# Trains the network of ../fashion_mnist.rb for a few seconds, and exports it for the server.
require "tensor_stream_rs"
require_relative "../fashion_mnist_data"

WIDTHS = [784, 128, 64, 10].freeze

TensorStreamRs.numerics = :tensorflow
ts = TensorStream
ts.set_random_seed(1)

images = ts.placeholder(:float32, shape: [nil, WIDTHS.first])
labels = ts.placeholder(:int32, shape: [nil])
logits = WIDTHS.each_cons(2).with_index.reduce(images / 255.0) do |x, ((from, to), layer)|
  kernel = ts.variable(ts.random_normal([from, to], stddev: Math.sqrt(2.0 / from)), name: "kernel#{layer}")
  (layer.zero? ? x : ts.nn.relu(x)).matmul(kernel) + ts.variable(ts.zeros([to]), name: "bias#{layer}")
end
loss = ts.reduce_mean(ts.nn.sparse_softmax_cross_entropy_with_logits(logits:, labels:))
train = TensorStream::Train::AdamOptimizer.new(0.001).minimize(loss)
accuracy = ts.reduce_mean(ts.cast(ts.equal(ts.argmax(logits, 1, output_type: :int32), labels), :float32))
feeds = ->(pictures, kinds) { {images => pictures.reshape(-1, WIDTHS.first), labels => kinds} }

session = ts.session
session.run(ts.global_variables_initializer)
pictures, kinds = FashionMnist.train
random = Random.new(1)
3.times do
  (0...kinds.size).to_a.shuffle(random:).each_slice(100) { |rows| session.run(train, feed_dict: feeds.call(pictures[rows], kinds[rows])) }
end

file = ENV.fetch("MODEL_FILE", "fashion_mnist.onnx")
TensorStreamRs.export_onnx(file, inputs: {images:}, outputs: {probabilities: ts.nn.softmax(logits)})
puts format("Saved %s, with a test accuracy of %.1f%%", file, 100 * session.run(accuracy, feed_dict: feeds.call(*FashionMnist.test)))
