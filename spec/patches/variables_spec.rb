# frozen_string_literal: true

RSpec.describe "variables' types and initial values" do
  include Graphs

  def initial_value(variable) = started.run(tf.identity(variable))

  it "takes its type, shape and rank from a tensor" do
    variable = tf.variable(tf.zeros([2, 1], dtype: :int64))

    expect(variable).to have_attributes(data_type: :int64, rank: 2)
    expect(initial_value(variable)).to eql([[0], [0]])
  end

  {false => :boolean, ["a"] => :string}.each do |value, dtype|
    it "takes a #{dtype}" do
      variable = tf.variable(value)

      expect(variable.data_type).to eq(dtype)
      expect(initial_value(variable)).to eql(value)
    end
  end

  it "takes its type from a number as its initializer" do
    variable = tf.get_variable("n", initializer: 3)

    expect(variable.data_type).to eq(:int32)
    expect(initial_value(variable)).to eql(3)
  end

  it "converts the initial value to an explicit type, and leaves that tensor alone" do
    start = c([1, 3])

    expect(initial_value(tf.variable(start, dtype: :float64))).to eql([1.0, 3.0])
    expect(initial_value(tf.variable([1, 3], dtype: :float32))).to eql([1.0, 3.0])
    expect(start.op.data_type).to be(:int32)
  end

  it "holds an Array of Integers as it is, and casts it on request" do
    variable = tf.variable([1, 3])

    expect(initial_value(variable)).to eql([1, 3])
    expect(initial_value(tf.cast(variable, :float32))).to eql([1.0, 3.0])
  end

  it "uses the initializer given to `variable`" do
    expect(initial_value(tf.variable([5.0, 6.0], initializer: tf.ones_initializer))).to eq([1.0, 1.0])
  end

  it "keeps the bounds of random_uniform_initializer" do
    initializer = tf.random_uniform_initializer(minval: -7, maxval: -5, seed: 1)
    values = initial_value(tf.get_variable("w", shape: [50], initializer:))

    expect(values.size).to eq(50)
    expect(values).to all(be_between(-7, -5))
  end

  it "lays out the Array of a constant_initializer" do
    variable = tf.get_variable("w", shape: [2, 2], initializer: tf.constant_initializer([1, 2, 3, 4]))

    expect(initial_value(variable)).to eql([[1.0, 2.0], [3.0, 4.0]])
  end

  it "spreads a scalar initial value over a declared shape" do
    expect(initial_value(tf.get_variable("w", shape: [2], initializer: c(0.5)))).to eq([0.5, 0.5])
  end

  it "completes an initializer under control dependencies" do
    variable = tf.get_variable("w", shape: [2], dtype: :int32, initializer: tf.ones_initializer)

    expect(evaluate(tf.control_dependencies([c(1)]) { variable.initializer })).to eql([1, 1])
  end

  {
    TensorStream::Train::GradientDescentOptimizer => [0.1],
    TensorStream::Train::MomentumOptimizer => [0.1, 0.9],
    TensorStream::Train::AdamOptimizer => [0.1],
    TensorStream::Train::AdagradOptimizer => [0.1],
    TensorStream::Train::AdadeltaOptimizer => [0.1],
    TensorStream::Train::RMSPropOptimizer => [0.1]
  }.each do |optimizer, settings|
    it "keeps all of #{optimizer} in float64 for a float64 model" do
      weights = tf.variable([1.0, 2.0], dtype: :float64)
      optimizer.new(*settings).apply_gradients([[weights * 2, weights]])
      tf.global_variables_initializer
      types = tf.get_default_graph.nodes.values.map(&:data_type)

      expect(types).to include(:float64)
      expect(types).not_to include(:float32)
    end
  end

  it "takes Adam steps in full float64 precision", numerics: :tensorflow do
    weight = tf.variable(0.7, dtype: :float64)
    step = TensorStream::Train::AdamOptimizer.new(0.1).minimize(weight * weight)
    session = started
    3.times { session.run(step) }

    expected = 0.7
    mean = 0.0
    mean_square = 0.0
    (1..3).each do |count|
      gradient = 2 * expected
      mean = 0.9 * mean + 0.1 * gradient
      mean_square = 0.999 * mean_square + 0.001 * gradient**2
      rate = 0.1 * Math.sqrt(1 - 0.999**count) / (1 - 0.9**count)
      expected -= rate * mean / (Math.sqrt(mean_square) + 1e-8)
    end
    expect(session.run(weight)).to be_within(1e-13).of(expected)
  end
end
