# frozen_string_literal: true

# Learns word vectors from the text files given, with skip-grams and noise-contrastive estimation, in TensorFlow 1's style.
# By default it reads the licences that Debian and Ubuntu ship. It prints some neighbours, and the loss on held-out pairs.
# STEPS sets how long it trains.
require "tensor_stream_rs"

TensorStreamRs.numerics = :tensorflow
tf = TensorStream
paths = ARGV.any? ? ARGV : Dir["/usr/share/common-licenses/*"]
text = paths.flat_map { |path| File.read(path, encoding: "BOM|UTF-8").scrub.downcase.scan(/\p{L}+/) }
# The sampler takes the first words for the most frequent.
words = text.tally.max_by(20_000, &:last).filter_map { |word, count| word if count >= 3 }
abort "Usage: ruby #{$PROGRAM_NAME} TEXT_FILE..., with some thousands of words" if words.size < 200 || text.size < 2000
numbers = words.each_with_index.to_h
ids = text.filter_map { |word| numbers[word] }
pairs = [1, 2].flat_map { |gap| ids.drop(gap).zip(ids).flat_map { |pair| [pair, pair.reverse] } }.shuffle
held_out = pairs.shift(2000)

batch = tf.placeholder(tf.int32, shape: [nil, 2])
embeddings = tf.Variable(tf.random_uniform([words.size, 64], -0.1, 0.1))
weights = tf.Variable(tf.truncated_normal([words.size, 64], stddev: 0.1))
biases = tf.Variable(tf.fill([words.size], -6.0))
centres = tf.nn.embedding_lookup(embeddings, batch[0.., 0])
loss = tf.reduce_mean(tf.nn.nce_loss(weights:, biases:, labels: batch[0.., 1..], inputs: centres, num_sampled: 32, num_classes: words.size))
train = tf.train.AdagradOptimizer(learning_rate: 0.5).minimize(loss)

logits = tf.matmul(centres, weights, transpose_b: true) + biases
surprise = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels: batch[0.., 1], logits:))
directions = embeddings / tf.norm(embeddings, axis: 1, keep_dims: true)
nearest = tf.nn.top_k(tf.tensordot(directions[100...105], directions, axes: [1, 1]), k: 6)[1]

tf.Session do |sess|
  sess.run(tf.global_variables_initializer)
  Integer(ENV.fetch("STEPS", 20_000)).times { sess.run(train, {batch => pairs.sample(128)}) }
  nearest.eval.each { |row| puts "#{words[row[0]]}: #{words.values_at(*row[1..]).join(" ")}" }
  puts "loss #{surprise.eval({batch => held_out})}"
end
