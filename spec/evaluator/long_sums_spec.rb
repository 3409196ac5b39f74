# frozen_string_literal: true

RSpec.describe "long float32 sums", numerics: :tensorflow do
  include Graphs

  # Added one by one in float32, a million tenths give 100958.
  def tenths(*shape) = tf.fill(shape, 0.1)

  def ids(*shape) = tf.zeros(shape, dtype: :int32)

  def grad_by_tenths(x) = grad(yield(x) * 0.1, x)

  [
    "tf.cumsum(tenths(1_000_000), reverse: true)",
    "tf.cumsum(tenths(1_000_001, 2), exclusive: true)[1_000_000]",
    "tf.scatter_nd(ids(1_000_000, 1), tenths(1_000_000), [1])",
    "tf.scatter_nd(ids(1_000_000, 2), tenths(1_000_000, 2), [1, 1, 2])",
    "grad_by_tenths(tf.ones([1, 2])) { |x| tf.gather(x, ids(1_000_000)) }",
    "grad_by_tenths(tf.ones([2, 1])) { |x| tf.gather(x, ids(1_000_000), axis: 1) }",
    "grad_by_tenths(tf.ones([1])) { |x| tf.gather_nd(x, ids(1_000_000, 1)) }",
    "tf.matmul(tenths(1, 1_000_000), tf.ones([1_000_000, 2]))",
    "tf.matmul(tenths(1_000_000, 3), tf.ones([1_000_000, 2]), transpose_a: true)",
    "grad_by_tenths(tf.ones([1, 1, 1, 1])) { |w| tf.nn.conv2d(tf.ones([100, 100, 100, 1]), w, [1, 1, 1, 1], 'SAME') }",
    "grad_by_tenths(tf.ones([1, 1, 2, 1])) { |w| tf.nn.depthwise_conv2d(tf.ones([100, 100, 100, 2]), w, [1, 1, 1, 1], 'SAME') }",
    "tf.nn.avg_pool(tenths(1, 1000, 1000, 1), 1000, 1, 'VALID') * 1e6"
  ].each do |expression|
    it "adds a million tenths in #{expression}" do
      expect(tf.session.run(tf.reduce_max(instance_eval(expression)))).to be_values(100_000.0, relative: 5e-5)
    end
  end

  it "keeps a long running product" do
    factor = 1 + 2.0**-23
    expect(tf.session.run(tf.cumprod(tf.fill([1_000_000], factor))[999_999])).to be_values(factor**1_000_000, relative: 1e-6)
  end

  it "takes one step for an id that repeats, within a lookup and between lookups" do
    table = tf.variable(tf.ones([3, 4]))
    loss = tf.add_n(Array.new(50) { tf.reduce_sum(tf.gather(table, [1, 1])) })
    step = TensorStream::Train::GradientDescentOptimizer.new(1e-8).minimize(loss)
    session = started
    session.run(step)
    expect(session.run(table).map(&:first)).to be_values([1.0, 1 - 1e-6, 1.0], relative: 6e-8)
  end
end
