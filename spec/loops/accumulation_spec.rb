# frozen_string_literal: true

RSpec.describe "the gradient of rows that are picked one by one" do
  let(:tf) { TensorStream }
  let(:x) { tf.placeholder(:float64, shape: [nil, 2]) }
  let(:feed_dict) { {x => [[1, 2], [3, 4], [5, 6]]} }

  def kernels(gradient) = TensorStreamRs.explain(gradient, feed_dict:).steps.map(&:kernel)

  # The rows of a plain counter are scattered once, after the loop. Here each row names the next.
  it "is summed in place in a loop" do
    body = ->(row, sum) { [tf.gather([1, 2, 0], row), sum + tf.reduce_sum(tf.square(x[row]))] }
    _, total = tf.while_loop(->(_, _) { true }, body, [0, tf.constant(0.0, dtype: :float64)], maximum_iterations: 4)
    gradient, = tf.gradients(total, [x])
    session = tf.session

    expect(Array.new(2) { session.run(gradient, feed_dict:) }).to all(eq([[4, 8], [6, 8], [10, 12]]))
    expect(kernels(gradient)).to include("scatter+add")
  end

  it "leaves a fed term of the sum as it was" do
    fed = TensorStreamRs::Tensor.new([[1, 2], [3, 4], [5, 6]], dtype: :float64)
    term = tf.placeholder(:float64)
    sum = term + tf.gradients(x[1] * x[1], [x]).first

    expect(tf.session.run(sum, feed_dict: feed_dict.merge!(term => fed))).to eq([[1, 2], [9, 12], [5, 6]])
    expect(kernels(sum)).to include("scatter+add")
    expect(fed.to_a).to eq([[1, 2], [3, 4], [5, 6]])
  end
end
