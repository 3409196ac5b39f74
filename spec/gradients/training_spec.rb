# frozen_string_literal: true

RSpec.describe "training", numerics: :tensorflow do
  let(:ts) { TensorStream }
  let(:session) { ts.session(:rust_evaluator) }
  let(:random) { Random.new(1) }

  before { ts.set_random_seed(1) }

  def weights(*shape) = ts.variable(ts.random_normal(shape, stddev: 0.3))

  def cross_entropy(logits, labels) = ts.reduce_mean(ts.nn.sparse_softmax_cross_entropy_with_logits(logits: logits, labels: labels))

  # The loss on a fresh batch, before and after.
  def train(loss, optimizer, steps)
    step = optimizer.minimize(loss)
    session.run(ts.global_variables_initializer)
    first = session.run(loss, feed_dict: yield)
    steps.times { session.run(step, feed_dict: yield) }
    [first, session.run(loss, feed_dict: yield)]
  end

  def bits(rows, columns) = Array.new(rows) { Array.new(columns) { random.rand(2) } }

  it "teaches an RNN to echo its input two steps later" do
    inputs, labels = %i[float32 int32].map { |type| ts.placeholder(type, shape: [16, 8]) }
    recurrent, bias, readout = weights(9, 8), weights(1, 8), weights(8, 2)
    state = ts.zeros([16, 8])
    losses = ts.unstack(inputs, axis: 1).zip(ts.unstack(labels, axis: 1)).map do |input, label|
      state = ts.tanh(ts.concat([ts.reshape(input, [16, 1]), state], 1).matmul(recurrent) + bias)
      cross_entropy(state.matmul(readout), label)
    end
    first, last = train(ts.reduce_mean(losses), TensorStream::Train::AdagradOptimizer.new(0.3), 300) do
      bits(16, 8).then { |rows| {inputs => rows, labels => rows.map { |row| [0, 0, *row[...-2]] }} }
    end

    expect(first).to be > 0.5
    expect(last).to be < 0.05
  end

  it "teaches an LSTM with fused gates to recall the first of ten bits" do
    inputs, labels = ts.placeholder(:float32, shape: [10, nil]), ts.placeholder(:int32, shape: [nil])
    kernel, bias, readout = weights(9, 32), weights(32), weights(8, 2)
    hidden = cell = ts.zeros([ts.shape(inputs)[1], 8])
    10.times do |time|
      input, forget, output, candidate = ts.split(ts.concat([ts.expand_dims(inputs[time], 1), hidden], 1).matmul(kernel) + bias, 4, axis: 1)
      cell = ts.sigmoid(forget + 2) * cell + ts.sigmoid(input) * ts.tanh(candidate)
      hidden = ts.sigmoid(output) * ts.tanh(cell)
    end
    first, last = train(cross_entropy(hidden.matmul(readout), labels), TensorStream::Train::AdamOptimizer.new(0.03), 300) do
      bits(10, 32).then { |steps| {inputs => steps, labels => steps.first} }
    end

    expect(first).to be > 0.5
    expect(last).to be < 0.05
  end

  it "gives words of one topic neighbouring embeddings, and leaves unseen words alone" do
    words, contexts = Array.new(2) { ts.placeholder(:int32, shape: [nil]) }
    table, readout = weights(13, 4), weights(4, 12)
    loss = cross_entropy(ts.nn.embedding_lookup(table, words).matmul(readout), contexts)
    unseen = nil
    train(loss, TensorStream::Train::GradientDescentOptimizer.new(0.5), 400) do
      unseen ||= session.run(table).last
      topics = Array.new(32) { random.rand(3) }
      [words, contexts].to_h { |input| [input, topics.map { |topic| topic * 4 + random.rand(4) }] }
    end
    *vectors, last = session.run(table)
    nearest = (0...12).map do |word|
      ((0...12).to_a - [word]).min_by { |other| vectors[word].zip(vectors[other]).sum { |a, b| (a - b)**2 } }
    end

    expect(nearest.map { |word| word / 4 }).to eq((0...12).map { |word| word / 4 })
    expect(last).to eq(unseen)
  end

  it "does not sweep a table that the loss does not use" do
    table, weight = TensorStream.variable(TensorStream.ones([100, 8])), TensorStream.variable(1.0)
    step = TensorStream::Train::GradientDescentOptimizer.new(0.25).minimize(weight * weight)
    session = TensorStream.session
    session.run(TensorStream.global_variables_initializer)
    session.run(step)

    expect(session.run(weight, TensorStream.reduce_sum(table))).to eq([0.5, 800])
    expect(TensorStreamRs.explain(step).steps.map(&:kernel).grep(/descent/)).to eq(%w[sparse_gradient_descent gradient_descent])
  end
end
