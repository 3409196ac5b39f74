# frozen_string_literal: true

RSpec.describe "updates of a gathered table" do
  include Graphs

  train = TensorStream::Train
  let(:table) { tf.variable([[1.0, 2.0], [3.0, -4.0], [0.5, 0.25], [7.0, 8.0]], dtype: :float64) }
  let(:ids) { tf.placeholder(:int32, shape: [3]) }
  let(:loss) { tf.reduce_sum(tf.square(tf.nn.embedding_lookup(table, ids))) }

  # Every variable, after three steps.
  def trained(step)
    session = started
    [[0, 1, 0], [2, 1, 1], [0, 0, 0]].each { |batch| session.run(step, feed_dict: {ids => batch}) }
    session.run(tf.get_collection(TensorStream::GraphKeys::GLOBAL_VARIABLES))
  end

  {
    "gradient descent" => -> { train::GradientDescentOptimizer.new(0.1) },
    "momentum" => -> { train::MomentumOptimizer.new(0.1, 0.9, use_nesterov: true) },
    "Adagrad" => -> { train::AdagradOptimizer.new(0.1) },
    "Adadelta" => -> { train::AdadeltaOptimizer.new(0.1) },
    "RMSProp" => -> { train::RMSPropOptimizer.new(0.1, centered: true) },
    "Adam" => -> { train::AdamOptimizer.new(0.1) },
    "lazy Adam" => -> { train::AdamOptimizer.new(0.1, lazy: true) }
  }.to_a.product(%i[ruby tensorflow]) do |(name, optimizer), numerics|
    it "builds no dense gradient for #{name}, and gives what one would, under #{numerics}", numerics: do
      step = optimizer.call.minimize(loss + tf.reduce_sum(tf.gather(table, ids % 2)))
      expect(trained(step)).to be_values(with_settings(disabled_passes: :simplify) { trained(step) }, relative: 1e-12)
      kernels = TensorStreamRs.explain(step, feed_dict: {ids => [0, 1, 2]}).steps.map(&:kernel)
      expect(kernels.grep(/scatter|sparse/)).to match([start_with("sparse_")])
    end
  end

  it "follows PyTorch's SparseAdam when Adam is lazy", numerics: :tensorflow do
    wanted = [[0.8144309750807067, 1.8146698238196715], [2.8031256218868985, -3.803214752741115], [0.4255863411749669, 0.1755863647066171], [7.0, 8.0]]
    expect(trained(train::AdamOptimizer.new(0.1, lazy: true).minimize(loss)).first).to be_values(wanted, relative: 1e-6)
  end

  it "is lazy only about tables", numerics: :tensorflow do
    lazy, plain = [true, false].map do |lazy|
      weights = tf.variable(tf.ones([3, 2]))
      [weights, train::AdamOptimizer.new(0.1, lazy:).minimize(tf.reduce_sum(tf.matmul(tf.one_hot(ids, 3), weights)))]
    end
    trained([lazy.last, plain.last])
    expect(lazy.first.read_value).to eq(plain.first.read_value)
  end
end
