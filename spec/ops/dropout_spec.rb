# frozen_string_literal: true

RSpec.describe "dropout", numerics: :tensorflow do
  include Graphs

  %i[float16 float32 float64].each do |dtype|
    it "keeps every #{dtype} element as it is, when fed a keep_prob of 1" do
      keep = tf.placeholder(dtype)
      dropped = tf.nn.dropout(tf.ones([200_000], dtype:), keep, seed: 75)
      expect(tf.session.run(tf.reduce_min(dropped), tf.reduce_max(dropped), feed_dict: {keep => 1.0})).to eq([1.0, 1.0])
    end

    it "keeps the right share of #{dtype}, and scales each element once" do
      dropped = tf.session.run(tf.nn.dropout(tf.ones([100_000], dtype:), 0.8, seed: 1))
      expect(dropped.uniq.sort).to be_values([0.0, 1.25])
      expect(dropped.count(0.0)).to be_within(500).of(20_000)
    end
  end

  [0, 2, -1, 0.0, 1.5, Rational(3, 2), Float::NAN].each do |keep|
    it "refuses a keep_prob of #{keep}, given or fed" do
      expect { tf.nn.dropout(c([1.0]), keep) }.to raise_error(TensorStream::ValueError, /keep_prob/)
      fed = tf.placeholder(:float32)
      expect { tf.session.run(tf.nn.dropout(c([1.0]), fed), feed_dict: {fed => keep.to_f}) }.to raise_error(TensorStream::InvalidArgumentError, /keep_prob/)
    end
  end

  it "takes the Integer 1" do
    expect(tf.session.run(tf.nn.dropout(c([1.0, 2.0]), 1))).to eq([1.0, 2.0])
  end

  it "passes the gradient through the mask of the same run" do
    tf.set_random_seed(1)
    x, keep = tf.ones([64]), tf.placeholder(:float32)
    dropped, session = tf.nn.dropout(x, keep, seed: 2), tf.session
    runs = Array.new(2) { session.run(dropped, grad(dropped, x), feed_dict: {keep => 0.5}) }
    expect(runs.map(&:last)).to eq(runs.map(&:first))
    expect(runs.uniq.size).to eq(2)
  end

  it "draws the Ruby evaluator's mask", numerics: :ruby do
    keep = tf.placeholder(:float32)
    dropped = tf.nn.dropout(tf.ones([4, 8]), keep, seed: 3)
    rust, ruby = %i[rust_evaluator ruby_evaluator].map { |name| tf.session(name).run(dropped, feed_dict: {keep => 0.5}) }
    expect(rust).to be_values(ruby)
  end
end
