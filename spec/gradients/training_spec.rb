# frozen_string_literal: true

RSpec.describe "training", numerics: :tensorflow do
  include Graphs

  let(:session) { tf.session(:rust_evaluator) }
  let(:random) { Random.new(1) }

  before { tf.set_random_seed(1) }

  def weights(*shape) = tf.variable(tf.random_normal(shape, stddev: 0.3))

  def cross_entropy(logits, labels)
    tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(logits:, labels:))
  end

  def random_bits(rows, columns)
    Array.new(rows) { Array.new(columns) { random.rand(2) } }
  end

  # The block gives the feeds of a fresh batch. Returns the loss before the steps, and after them.
  def train(loss, optimizer, steps:)
    step = optimizer.minimize(loss)
    session.run(tf.global_variables_initializer)
    first_loss = session.run(loss, feed_dict: yield)
    steps.times { session.run(step, feed_dict: yield) }
    [first_loss, session.run(loss, feed_dict: yield)]
  end

  it "teaches an RNN to echo its input two steps later" do
    inputs = tf.placeholder(:float32, shape: [16, 8])
    labels = tf.placeholder(:int32, shape: [16, 8])
    recurrent = weights(9, 8)
    bias = weights(1, 8)
    readout = weights(8, 2)
    state = tf.zeros([16, 8])
    losses = tf.unstack(inputs, axis: 1).zip(tf.unstack(labels, axis: 1)).map do |input, label|
      state = tf.tanh(tf.concat([tf.reshape(input, [16, 1]), state], 1).matmul(recurrent) + bias)
      cross_entropy(state.matmul(readout), label)
    end

    first_loss, last_loss = train(tf.reduce_mean(losses), TensorStream::Train::AdagradOptimizer.new(0.3), steps: 300) do
      rows = random_bits(16, 8)
      {inputs => rows, labels => rows.map { |row| [0, 0, *row[...-2]] }}
    end
    expect(first_loss).to be > 0.5
    expect(last_loss).to be < 0.05
  end

  it "teaches an LSTM with fused gates to recall the first of ten bits" do
    inputs = tf.placeholder(:float32, shape: [10, nil])
    labels = tf.placeholder(:int32, shape: [nil])
    kernel = weights(9, 32)
    bias = weights(32)
    readout = weights(8, 2)
    hidden = tf.zeros([tf.shape(inputs)[1], 8])
    cell = hidden
    10.times do |time|
      gates = tf.concat([tf.expand_dims(inputs[time], 1), hidden], 1).matmul(kernel) + bias
      input, forget, output, candidate = tf.split(gates, 4, axis: 1)
      cell = tf.sigmoid(forget + 2) * cell + tf.sigmoid(input) * tf.tanh(candidate)
      hidden = tf.sigmoid(output) * tf.tanh(cell)
    end
    loss = cross_entropy(hidden.matmul(readout), labels)

    first_loss, last_loss = train(loss, TensorStream::Train::AdamOptimizer.new(0.03), steps: 300) do
      bits = random_bits(10, 32)
      {inputs => bits, labels => bits.first}
    end
    expect(first_loss).to be > 0.5
    expect(last_loss).to be < 0.05
  end

  # Words 0 to 11 fall into three topics of four. Word 12 is in no batch.
  describe "of embeddings" do
    def topic_of(word) = word / 4

    def random_words(topics) = topics.map { |topic| topic * 4 + random.rand(4) }

    def nearest_to(word, vectors)
      others = vectors.each_index.to_a - [word]
      others.min_by { |other| vectors[word].zip(vectors[other]).sum { |a, b| (a - b)**2 } }
    end

    it "makes neighbours of the words of one topic, and leaves unseen words alone" do
      words = tf.placeholder(:int32, shape: [nil])
      contexts = tf.placeholder(:int32, shape: [nil])
      table = weights(13, 4)
      readout = weights(4, 12)
      loss = cross_entropy(tf.nn.embedding_lookup(table, words).matmul(readout), contexts)
      initial_table = nil
      train(loss, TensorStream::Train::GradientDescentOptimizer.new(0.5), steps: 400) do
        initial_table ||= session.run(table)
        topics = Array.new(32) { random.rand(3) }
        {words => random_words(topics), contexts => random_words(topics)}
      end
      *seen, unseen = session.run(table)

      12.times { |word| expect(topic_of(nearest_to(word, seen))).to eq(topic_of(word)) }
      expect(unseen).to eq(initial_table.last)
    end
  end

  it "does not sweep a table that the loss does not use" do
    table = tf.variable(tf.ones([100, 8]))
    weight = tf.variable(1.0)
    step = TensorStream::Train::GradientDescentOptimizer.new(0.25).minimize(weight * weight)
    started.run(step)
    kernels = TensorStreamRs.explain(step).steps.map(&:kernel)

    expect(evaluate(weight)).to eq(0.5)
    expect(evaluate(tf.reduce_sum(table))).to eq(800)
    expect(kernels.grep(/descent/)).to eq(%w[sparse_gradient_descent gradient_descent])
  end
end
