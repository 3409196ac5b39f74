# frozen_string_literal: true

RSpec.describe "long float32 sums", numerics: :tensorflow do
  include Graphs

  # Added one by one in float32, they give 100958.
  describe "of a million tenths" do
    let(:million) { 1_000_000 }

    def tenths(*shape) = tf.fill(shape, 0.1)

    def zero_ids(*shape) = tf.zeros(shape, dtype: :int32)

    def expect_no_drift(totals)
      expect(evaluate(tf.reduce_max(totals))).to be_values(100_000.0, relative: 5e-5)
    end

    it "do not drift in a reversed cumsum" do
      expect_no_drift(tf.cumsum(tenths(million), reverse: true))
    end

    it "do not drift in an exclusive cumsum of rows" do
      expect_no_drift(tf.cumsum(tenths(million + 1, 2), exclusive: true)[million])
    end

    it "do not drift in a scatter of elements" do
      expect_no_drift(tf.scatter_nd(zero_ids(million, 1), tenths(million), [1]))
    end

    it "do not drift in a scatter of rows" do
      expect_no_drift(tf.scatter_nd(zero_ids(million, 2), tenths(million, 2), [1, 1, 2]))
    end

    it "do not drift in the gradient of gathered rows" do
      x = tf.ones([1, 2])
      expect_no_drift(grad(tf.gather(x, zero_ids(million)) * 0.1, x))
    end

    it "do not drift in the gradient of gathered columns" do
      x = tf.ones([2, 1])
      expect_no_drift(grad(tf.gather(x, zero_ids(million), axis: 1) * 0.1, x))
    end

    it "do not drift in the gradient of gather_nd" do
      x = tf.ones([1])
      expect_no_drift(grad(tf.gather_nd(x, zero_ids(million, 1)) * 0.1, x))
    end

    it "do not drift in a product" do
      expect_no_drift(tf.matmul(tenths(1, million), tf.ones([million, 2])))
    end

    it "do not drift in a transposed product" do
      expect_no_drift(tf.matmul(tenths(million, 3), tf.ones([million, 2]), transpose_a: true))
    end

    it "do not drift in the gradient of a convolution's filter" do
      filter = tf.ones([1, 1, 1, 1])
      output = tf.nn.conv2d(tf.ones([100, 100, 100, 1]), filter, [1, 1, 1, 1], "SAME")
      expect_no_drift(grad(output * 0.1, filter))
    end

    it "do not drift in the gradient of a depthwise filter" do
      filter = tf.ones([1, 1, 2, 1])
      output = tf.nn.depthwise_conv2d(tf.ones([100, 100, 100, 2]), filter, [1, 1, 1, 1], "SAME")
      expect_no_drift(grad(output * 0.1, filter))
    end

    it "do not drift in an average pool" do
      expect_no_drift(tf.nn.avg_pool(tenths(1, 1000, 1000, 1), 1000, 1, "VALID") * 1e6)
    end
  end

  it "keep a long running product" do
    factor = 1 + 2.0**-23
    products = tf.cumprod(tf.fill([1_000_000], factor))

    expect(evaluate(products[999_999])).to be_values(factor**1_000_000, relative: 1e-6)
  end

  it "take one step for an id that repeats, within a lookup and between lookups" do
    table = tf.variable(tf.ones([3, 4]))
    loss = tf.add_n(Array.new(50) { tf.reduce_sum(tf.gather(table, [1, 1])) })
    started.run(TensorStream::Train::GradientDescentOptimizer.new(1e-8).minimize(loss))

    expect(evaluate(table).map(&:first)).to be_values([1.0, 1 - 1e-6, 1.0], relative: 6e-8)
  end
end
