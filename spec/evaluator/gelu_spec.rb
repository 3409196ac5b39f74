# frozen_string_literal: true

RSpec.describe "a GELU after a product", numerics: :tensorflow do
  include Graphs

  def numbers(*shape) = TensorStreamRs::Tensor.new(shape:) { |index| Math.sin(index * 1.7) / 2 }

  def exact_gelu(rows) = rows.map { |row| row.map { |x| x * Math.erfc(-x / Math.sqrt(2)) / 2 } }

  def kernels(fetch, feed_dict) = TensorStreamRs.explain(fetch, feed_dict:).steps.map(&:kernel)

  shapes = {
    "many rows" => [300, 40, 150],
    "several blocks of depth" => [13, 900, 70],
    "one row" => [1, 800, 200],
    "one column" => [20, 50, 1],
    "rows that fit in a vector" => [5, 3, 4],
    "a depth that threads share" => [4, 40_000, 20]
  }
  shapes.to_a.product(%i[constant variable]).each do |(title, (rows, depth, columns)), kind|
    it "is part of it, for #{title} and #{kind} weights" do
      x = tf.placeholder(:float32)
      sums = tf.matmul(x, tf.public_send(kind, numbers(depth, columns))) + c(numbers(columns))
      activated = tf.nn.gelu(sums)
      feed_dict = {x => numbers(rows, depth)}
      session = started

      expect(kernels(activated, feed_dict)).to include("mat_mul+bias+gelu")
      expected = exact_gelu(session.run(sums, feed_dict:))
      expect(session.run(activated, feed_dict:)).to be_values(expected, relative: 1e-5, absolute: 1e-6)
    end
  end

  it "stays apart after a convolution" do
    x = tf.placeholder(:float32)
    activated = tf.nn.gelu(tf.nn.depthwise_conv2d(x, c(numbers(3, 3, 16, 1)), [1, 1, 1, 1], "SAME"))

    expect(kernels(activated, {x => numbers(1, 8, 8, 16)})).to eq(%w[depthwise_conv2d gelu])
  end
end
