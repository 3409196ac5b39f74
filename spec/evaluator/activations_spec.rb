# frozen_string_literal: true

RSpec.describe "a relu6 after a product or a convolution", numerics: :tensorflow do
  include Graphs

  let(:x) { tf.placeholder(:float32) }
  let(:feed_dict) { {x => whole_numbers(2, 14, 15, 40)} }

  # Their sums are exact, and fall on both sides of 0 and of 6.
  def whole_numbers(*shape)
    random = Random.new(shape.sum)
    TensorStreamRs::Tensor.new(shape:) { random.rand(-1..1).to_f }
  end

  def kernels(fetch) = TensorStreamRs.explain(fetch, feed_dict:).steps.map(&:kernel)

  def filter(*shape) = c(whole_numbers(*shape))

  {
    "mat_mul" => -> { tf.matmul(tf.reshape(x, [-1, 40]), filter(40, 70)) },
    "conv2d" => -> { tf.nn.conv2d(x, filter(3, 3, 40, 24), 2, "SAME") },
    "depthwise_conv2d" => -> { tf.nn.depthwise_conv2d(x, filter(5, 5, 40, 1), 1, "SAME") }
  }.each do |kernel, build|
    it "is part of #{kernel}" do
      sums = instance_exec(&build)
      expected = evaluate(sums, feed_dict:).flatten.map { |sum| sum.clamp(0.0, 6.0) }

      expect(expected).to include(0.0, 3.0, 6.0)
      expect(kernels(tf.nn.relu6(sums))).to eq(["#{kernel}+relu6"])
      expect(evaluate(tf.nn.relu6(sums), feed_dict:).flatten).to eq(expected)
    end
  end

  it "passes NaN on, and clamps infinities" do
    rows = [[Float::NAN], [Float::INFINITY], [-Float::INFINITY]]

    results = evaluate(tf.nn.relu6(tf.matmul(x, tf.ones([1, 40]))), feed_dict: {x => rows})

    expect(results.map { |row| row.map(&:to_s).uniq }).to eq([["NaN"], ["6.0"], ["0.0"]])
  end
end
