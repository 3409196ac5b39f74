# frozen_string_literal: true

RSpec.describe "variables' types and initial values" do
  let(:tf) { TensorStream }

  def initialized(fetch)
    session = tf.session
    session.run(tf.global_variables_initializer)
    session.run(tf.identity(fetch))
  end

  it "takes its type, shape and rank from a tensor" do
    variable = tf.variable(tf.zeros([2, 1], dtype: :int64))
    expect([variable.data_type, variable.rank, initialized(variable)]).to eql([:int64, 2, [[0], [0]]])
  end

  it "takes booleans and strings" do
    variables = [tf.variable(false), tf.variable(["a"]), tf.get_variable("n", initializer: 3)]
    expect(variables.map { |variable| [variable.data_type, initialized(variable)] }).to eql([[:boolean, false], [:string, ["a"]], [:int32, 3]])
  end

  it "converts the initial value to an explicit type, and leaves that tensor alone" do
    start = tf.constant([1, 3])
    variables = [tf.variable(start, dtype: :float64), tf.variable([1, 3], dtype: :float32)]
    expect(variables.map { |variable| initialized(variable) }).to all(eql([1.0, 3.0]))
    expect(start.op.data_type).to be(:int32)
  end

  it "holds an Array of Integers as it is, and casts it on request" do
    variable = tf.variable([1, 3])
    expect([initialized(variable), initialized(tf.cast(variable, :float32))]).to eql([[1, 3], [1.0, 3.0]])
  end

  it "uses the initializer given to `variable`" do
    expect(initialized(tf.variable([5.0, 6.0], initializer: tf.ones_initializer))).to eq([1.0, 1.0])
  end

  it "keeps the bounds of random_uniform_initializer" do
    values = initialized(tf.get_variable("w", shape: [50], initializer: tf.random_uniform_initializer(minval: -7, maxval: -5, seed: 1)))
    expect(values).to all(be_between(-7, -5))
  end

  it "lays out the Array of a constant_initializer" do
    variable = tf.get_variable("w", shape: [2, 2], initializer: tf.constant_initializer([1, 2, 3, 4]))
    expect(initialized(variable)).to eql([[1.0, 2.0], [3.0, 4.0]])
  end

  it "spreads a scalar initial value over a declared shape" do
    expect(initialized(tf.get_variable("w", shape: [2], initializer: tf.constant(0.5)))).to eq([0.5, 0.5])
  end

  it "completes an initializer under control dependencies" do
    variable = tf.get_variable("w", shape: [2], dtype: :int32, initializer: tf.ones_initializer)
    expect(tf.session.run(tf.control_dependencies([tf.constant(1)]) { variable.initializer })).to eql([1, 1])
  end

  {
    GradientDescentOptimizer: [0.1], MomentumOptimizer: [0.1, 0.9], AdamOptimizer: [0.1],
    AdagradOptimizer: [0.1], AdadeltaOptimizer: [0.1], RMSPropOptimizer: [0.1]
  }.each do |optimizer, settings|
    it "keeps all of #{optimizer} in float64 for a float64 model" do
      weights = tf.variable([1.0, 2.0], dtype: :float64)
      TensorStream::Train.const_get(optimizer).new(*settings).apply_gradients([[weights * 2, weights]])
      tf.global_variables_initializer
      expect(tf.get_default_graph.nodes.values.select { |node| node.data_type == :float32 }).to be_empty
    end
  end

  it "takes Adam steps in full float64 precision" do
    numerics = TensorStreamRs.numerics
    TensorStreamRs.numerics = :tensorflow
    weight = tf.variable(0.7, dtype: :float64)
    step = TensorStream::Train::AdamOptimizer.new(0.1).minimize(weight * weight)
    session = tf.session.tap { |fresh| fresh.run(tf.global_variables_initializer) }
    expected, first, second = 0.7, 0.0, 0.0
    (1..3).each do |count|
      session.run(step)
      first, second = 0.9 * first + 0.2 * expected, 0.999 * second + 0.004 * expected**2
      expected -= 0.1 * Math.sqrt(1 - 0.999**count) / (1 - 0.9**count) * first / (Math.sqrt(second) + 1e-8)
    end
    expect(session.run(weight)).to be_within(1e-13).of(expected)
  ensure
    TensorStreamRs.numerics = numerics
  end
end
