# frozen_string_literal: true

# Trains the network for a few seconds, and saves its weights for the server.
require_relative "../fashion_mnist_data"
require_relative "network"

ts = TensorStream
ts.set_random_seed(1)
weights = Network::WIDTHS.each_cons(2).with_index.flat_map do |(from, to), layer|
  [["kernel#{layer}", ts.random_normal([from, to], stddev: Math.sqrt(2.0 / from))], ["bias#{layer}", ts.zeros([to])]]
end.to_h.transform_values { |initial| ts.variable(initial) }

images = ts.placeholder(:float32, shape: [nil, Network::PIXELS])
labels = ts.placeholder(:int32, shape: [nil])
logits = Network.logits(images, weights)
loss = ts.reduce_mean(ts.nn.sparse_softmax_cross_entropy_with_logits(logits:, labels:))
train = TensorStream::Train::AdamOptimizer.new(0.001).minimize(loss)
accuracy = ts.reduce_mean(ts.cast(ts.equal(ts.argmax(logits, 1, output_type: :int32), labels), :float32))
feeds = ->(pictures, kinds) { {images => pictures.reshape(-1, Network::PIXELS), labels => kinds} }

session = ts.session
session.run(ts.global_variables_initializer)
pictures, kinds = FashionMnist.train
random = Random.new(1)
3.times do
  (0...kinds.size).to_a.shuffle(random:).each_slice(100) { |rows| session.run(train, feed_dict: feeds.call(pictures[rows], kinds[rows])) }
end

TensorStreamRs.save_tensors(Network::FILE, weights.transform_values { |variable| session.run(variable, as: :tensor) })
puts format("Saved %s, with a test accuracy of %.1f%%", Network::FILE, 100 * session.run(accuracy, feed_dict: feeds.call(*FashionMnist.test)))
