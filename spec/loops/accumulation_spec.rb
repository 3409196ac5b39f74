# frozen_string_literal: true

RSpec.describe "the gradient of rows that are picked one by one" do
  include Graphs

  let(:x) { tf.placeholder(:float64, shape: [nil, 2]) }
  let(:rows) { [[1, 2], [3, 4], [5, 6]] }

  def kernels_of(fetch, feed_dict) = TensorStreamRs.explain(fetch, feed_dict:).steps.map(&:kernel)

  # The rows of a plain counter are scattered once, after the loop. Here each row names the next.
  it "is summed in place in a loop" do
    body = ->(row, sum) { [tf.gather([1, 2, 0], row), sum + tf.reduce_sum(tf.square(x[row]))] }
    _, total = tf.while_loop(->(_, _) { true }, body, [0, c(0.0, dtype: :float64)], maximum_iterations: 4)
    gradient = grad(total, x)
    session = tf.session

    2.times { expect(session.run(gradient, feed_dict: {x => rows})).to eq([[4, 8], [6, 8], [10, 12]]) }
    expect(kernels_of(gradient, {x => rows})).to include("scatter+add")
  end

  it "leaves a fed term of the sum as it was" do
    term = tf.placeholder(:float64)
    sum = term + grad(x[1] * x[1], x)
    fed_term = TensorStreamRs::Tensor.new(rows, dtype: :float64)
    feed_dict = {x => rows, term => fed_term}

    expect(evaluate(sum, feed_dict:)).to eq([[1, 2], [9, 12], [5, 6]])
    expect(kernels_of(sum, feed_dict)).to include("scatter+add")
    expect(fed_term.to_a).to eq(rows)
  end
end
