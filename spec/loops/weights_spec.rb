# frozen_string_literal: true

RSpec.describe "the weights of a loop" do
  include Graphs

  let(:tf) { TensorStream }
  let(:random) { Random.new(1) }
  let(:kernel) { tf.placeholder(:float64, shape: [96, 96]) }
  let(:rows) { tf.placeholder(:float64, shape: [nil, 8, 96]) }
  let(:states) { tf.scan(->(state, row) { tf.tanh(tf.matmul(state, kernel) + row) }, rows, initializer: rows[0]) }
  let(:gradient) { tf.gradients(tf.reduce_sum(states), [kernel]).first }

  def noise(*shape) = TensorStreamRs::Tensor.new(shape:, dtype: :float64) { random.rand(-0.1..0.1) }

  def kernels(fetch) = TensorStreamRs.explain(fetch, feed_dict: {kernel => noise(96, 96), rows => noise(3, 8, 96)}).steps.map(&:kernel)

  it "are packed for each direction, and their gradient is no product of an iteration" do
    products = -> { kernels(gradient).tally.values_at("pack", "mat_mul") }

    expect(products.call).to eq([2, 2])
    expect(with_settings(disabled_passes: :fuse, &products)).to eq([nil, 3])
  end

  # 64 iterations of 8 rows fill one deep product.
  [1, 64, 65, 130].each do |steps|
    it "have the plain gradient after #{steps} iterations" do
      feed_dict = {kernel => noise(96, 96), rows => noise(steps, 8, 96)}
      plain = with_settings(disabled_passes: :fuse) { tf.session.run(gradient, feed_dict:) }

      expect(tf.session.run(gradient, feed_dict:)).to be_values(plain, absolute: 1e-10, relative: 0)
    end
  end
end
