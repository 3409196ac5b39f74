# frozen_string_literal: true

RSpec.describe "the weights of a loop" do
  include Graphs

  let(:random) { Random.new(1) }
  let!(:kernel) { tf.placeholder(:float64, shape: [96, 96]) }
  let!(:rows) { tf.placeholder(:float64, shape: [nil, 8, 96]) }
  let(:states) { tf.scan(->(state, row) { tf.tanh(tf.matmul(state, kernel) + row) }, rows, initializer: rows[0]) }
  let(:gradient) { grad(tf.reduce_sum(states), kernel) }

  def noise(*shape)
    TensorStreamRs::Tensor.new(shape:, dtype: :float64) { random.rand(-0.1..0.1) }
  end

  def feeds_for(iterations)
    {kernel => noise(96, 96), rows => noise(iterations, 8, 96)}
  end

  def kernel_counts
    TensorStreamRs.explain(gradient, feed_dict: feeds_for(3)).steps.map(&:kernel).tally
  end

  it "are packed for each direction, and their gradient is no product of an iteration" do
    expect(kernel_counts).to include("pack" => 2, "mat_mul" => 2)
  end

  it "are not packed without the fuse pass, and their gradient is a third product" do
    counts = with_settings(disabled_passes: :fuse) { kernel_counts }

    expect(counts).not_to include("pack")
    expect(counts).to include("mat_mul" => 3)
  end

  # 48 iterations of 8 rows fill one deep product.
  [1, 48, 49, 130].each do |iterations|
    it "have the plain gradient after #{iterations} iterations" do
      feed_dict = feeds_for(iterations)
      plain = with_settings(disabled_passes: :fuse) { evaluate(gradient, feed_dict:) }

      expect(evaluate(gradient, feed_dict:)).to be_values(plain, absolute: 1e-10, relative: 0)
    end
  end
end
