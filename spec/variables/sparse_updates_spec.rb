# frozen_string_literal: true

RSpec.describe "updates of a gathered table" do
  include Graphs

  let(:table) { tf.variable([[1.0, 2.0], [3.0, -4.0], [0.5, 0.25], [7.0, 8.0]], dtype: :float64) }
  let(:ids) { tf.placeholder(:int32, shape: [3]) }
  let(:loss) { tf.reduce_sum(tf.square(tf.nn.embedding_lookup(table, ids))) }

  # Takes three steps from the start, and returns the value of every variable, slots included.
  def train(step)
    session = started
    [[0, 1, 0], [2, 1, 1], [0, 0, 0]].each { |batch| session.run(step, feed_dict: {ids => batch}) }
    session.run(tf.get_collection(TensorStream::GraphKeys::GLOBAL_VARIABLES))
  end

  def adam(lazy:) = TensorStream::Train::AdamOptimizer.new(0.1, lazy:)

  {
    "gradient descent" => -> { TensorStream::Train::GradientDescentOptimizer.new(0.1) },
    "momentum" => -> { TensorStream::Train::MomentumOptimizer.new(0.1, 0.9, use_nesterov: true) },
    "Adagrad" => -> { TensorStream::Train::AdagradOptimizer.new(0.1) },
    "Adadelta" => -> { TensorStream::Train::AdadeltaOptimizer.new(0.1) },
    "RMSProp" => -> { TensorStream::Train::RMSPropOptimizer.new(0.1, centered: true) },
    "Adam" => -> { TensorStream::Train::AdamOptimizer.new(0.1) },
    "lazy Adam" => -> { TensorStream::Train::AdamOptimizer.new(0.1, lazy: true) }
  }.to_a.product(%i[ruby tensorflow]) do |(name, new_optimizer), numerics|
    context "by #{name}, under #{numerics} numerics", numerics: do
      let!(:step) { new_optimizer.call.minimize(loss + tf.reduce_sum(tf.gather(table, ids % 2))) }

      it "give what a dense gradient would" do
        dense = with_settings(disabled_passes: :simplify) { train(step) }

        expect(train(step)).to be_values(dense, relative: 1e-12)
      end

      it "build no dense gradient" do
        train(step)
        kernels = TensorStreamRs.explain(step, feed_dict: {ids => [0, 1, 2]}).steps.map(&:kernel)

        expect(kernels.grep(/scatter|sparse/)).to contain_exactly(start_with("sparse_"))
      end
    end
  end

  it "follow PyTorch's SparseAdam when Adam is lazy", numerics: :tensorflow do
    pytorch = [
      [0.8144309750807067, 1.8146698238196715],
      [2.8031256218868985, -3.803214752741115],
      [0.4255863411749669, 0.1755863647066171],
      [7.0, 8.0]
    ]
    train(adam(lazy: true).minimize(loss))

    expect(table.read_value).to be_values(pytorch, relative: 1e-6)
  end

  it "are the only lazy ones", numerics: :tensorflow do
    lazy_weights = tf.variable(tf.ones([3, 2]))
    plain_weights = tf.variable(tf.ones([3, 2]))
    loss_of = ->(weights) { tf.reduce_sum(tf.matmul(tf.one_hot(ids, 3), weights)) }
    lazy_step = adam(lazy: true).minimize(loss_of.call(lazy_weights), var_list: [lazy_weights])
    plain_step = adam(lazy: false).minimize(loss_of.call(plain_weights), var_list: [plain_weights])
    train([lazy_step, plain_step])

    expect(lazy_weights.read_value).to eq(plain_weights.read_value)
    expect(lazy_weights.read_value.flatten).to all(be < 1.0)
  end

  it "are the only lazy ones when the graph also gathers from a constant", numerics: :tensorflow do
    lazy_weights = tf.variable(tf.ones([3, 2]))
    plain_weights = tf.variable(tf.ones([3, 2]))
    one_hot_rows = tf.gather(tf.eye(3), ids)
    loss_of = ->(weights) { tf.reduce_sum(tf.matmul(one_hot_rows, weights)) }
    lazy_step = adam(lazy: true).minimize(loss_of.call(lazy_weights), var_list: [lazy_weights])
    plain_step = adam(lazy: false).minimize(loss_of.call(plain_weights), var_list: [plain_weights])
    train([lazy_step, plain_step])

    expect(lazy_weights.read_value).to eq(plain_weights.read_value)
  end
end
