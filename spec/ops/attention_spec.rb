# frozen_string_literal: true

RSpec.describe "attention", numerics: :tensorflow do
  include Graphs

  let(:session) { tf.session(:rust_evaluator) }
  let(:random) { Random.new(3) }
  let(:feeds) { {} }

  def input(*shape, dtype: :float64)
    tf.placeholder(dtype, shape:).tap { |fed| feeds[fed] = TensorStreamRs::Tensor.new(shape:, dtype:) { random.rand(-1.0..1.0) } }
  end

  def attend(...) = tf.nn.scaled_dot_product_attention(...)

  def run(fetches) = session.run(fetches, feed_dict: feeds)

  def with_gradients(result) = [result, *tf.gradients(tf.sin(result), feeds.keys)]

  def plan(fetches) = TensorStreamRs.explain(fetches, feed_dict: feeds)

  def written_out(q, k, v, mask) = tf.matmul(tf.nn.softmax(tf.matmul(q, k, transpose_b: true) / 2.0 + mask), v)

  def future(queries, keys) = c(Array.new(queries) { |query| Array.new(keys) { |key| (key > query) ? -Graphs::INF : 0.0 } }, dtype: :float64)

  [[150, 150], [70, 300], [200, 33], [1, 90]].each do |queries, keys|
    it "matches the written-out formula over several tiles, with #{queries} queries and #{keys} keys" do
      q, k, v, mask = input(2, queries, 4), input(2, keys, 4), input(2, keys, 5), input(2, 1, keys)
      wanted = run(with_gradients(written_out(q, k, v, mask + future(queries, keys))))
      expect(run(with_gradients(attend(q, k, v, mask:, causal: true)))).to be_values(wanted, absolute: 1e-11, relative: 0)
    end
  end

  it "plans memory in step with the tokens" do
    short, long = [256, 2048].map do |tokens|
      feeds.clear
      plan(with_gradients(attend(*Array.new(3) { input(2, tokens, 8) }, causal: true, dropout: 0.1))).peak_bytes
    end
    expect(long).to be <= 8 * short
  end

  it "is recognised where it is written out, in a run with no gradient" do
    result = written_out(input(2, 40, 4), input(2, 50, 4), input(2, 50, 3), input(50))
    expect(plan(result).steps.map(&:kernel)).to eq(["attention"])
    expect(run(result)).to be_values(with_settings(disabled_passes: :fuse) { run(result) }, absolute: 1e-12, relative: 0)
  end

  it "computes float16 in float32, where its scores fit" do
    q, v = c([[300.0], [-300.0]], dtype: :float16), c([[1.0], [2.0]], dtype: :float16)
    expect(run(attend(q, q, v))).to eq([[1.0], [2.0]])
  end

  it "gives zeros if there are no keys" do
    expect(run(attend(input(2, 3), input(0, 3), input(0, 1)))).to eq([[0.0], [0.0]])
  end

  describe "with dropout" do
    # Equal scores and these values make the result the weights themselves.
    def weights(dropout) = attend(tf.zeros([200, 1]), tf.zeros([100, 1]), tf.eye(100), dropout:)

    %i[ruby tensorflow].each do |numerics|
      it "drops that share of the weights and scales up the rest, anew in each run, under #{numerics}", numerics: do
        tf.set_random_seed(1)
        result = weights(0.2)
        first, second = Array.new(2) { run(result).flatten }
        expect(first.uniq.sort).to be_values([0.0, 0.01 / 0.8])
        expect(first.count(0.0) / 20_000.0).to be_within(0.015).of(0.2)
        expect(first.zip(second).count([0.0, 0.0]) / 20_000.0).to be_within(0.01).of(0.04)
      end
    end

    it "takes a fed rate, and refuses one out of range" do
      rate = tf.placeholder(:float32, shape: [])
      expect(session.run(weights(rate), feed_dict: {rate => 0.0}).flatten.uniq).to be_values([0.01])
      expect { session.run(weights(rate), feed_dict: {rate => 1.0}) }.to raise_error(/dropout.*\[0, 1\)/)
    end
  end

  {
    "3 heads of k do not divide 4" => [[4, 2, 5], [3, 2, 5], [3, 2, 5], {}],
    "does not suit k" => [[2, 5], [2, 4], [2, 4], {}],
    "may differ only in their last axis" => [[2, 5], [2, 5], [3, 5], {}],
    "mask must be boolean or floating-point" => [[2, 5], [2, 5], [2, 5], {mask: [1, 0]}],
    "dropout must be in" => [[2, 5], [2, 5], [2, 5], {dropout: 1}]
  }.each do |message, (*shapes, options)|
    it "says: #{message}" do
      expect { attend(*shapes.map { |shape| input(*shape) }, **options) }.to raise_error(TensorStream::ValueError, /#{message}/)
    end
  end
end
