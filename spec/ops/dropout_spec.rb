# frozen_string_literal: true

RSpec.describe "dropout", numerics: :tensorflow do
  include Graphs

  let(:keep_prob) { tf.placeholder(:float32) }

  %i[float16 float32 float64].each do |dtype|
    it "keeps every #{dtype} element as it is, when fed a keep_prob of 1" do
      keep_prob = tf.placeholder(dtype)
      dropped = tf.nn.dropout(tf.ones([200_000], dtype:), keep_prob, seed: 75)

      expect(evaluate(dropped, feed_dict: {keep_prob => 1.0}).minmax).to eq([1.0, 1.0])
    end

    it "keeps the right share of #{dtype}, and scales each element once" do
      dropped = evaluate(tf.nn.dropout(tf.ones([100_000], dtype:), 0.8, seed: 1))

      expect(dropped.uniq.sort).to be_values([0.0, 1.25])
      expect(dropped.count(0.0)).to be_within(500).of(20_000)
    end
  end

  [0, 2, -1, 0.0, 1.5, Rational(3, 2), Float::NAN].each do |bad|
    it "refuses a keep_prob of #{bad}, given or fed" do
      expect { tf.nn.dropout(c([1.0]), bad) }.to raise_value_error(/keep_prob/)
      expect { evaluate(tf.nn.dropout(c([1.0]), keep_prob), feed_dict: {keep_prob => bad.to_f}) }
        .to raise_error(TensorStream::InvalidArgumentError, /keep_prob/)
    end
  end

  it "takes the Integer 1" do
    expect(evaluate(tf.nn.dropout(c([1.0, 2.0]), 1))).to eq([1.0, 2.0])
  end

  it "passes the gradient through the mask of the same run" do
    tf.set_random_seed(1)
    ones = tf.ones([64])
    dropped = tf.nn.dropout(ones, keep_prob, seed: 2)
    fetches = {value: dropped, gradient: grad(dropped, ones)}
    session = tf.session
    first, second = Array.new(2) { session.run(fetches, feed_dict: {keep_prob => 0.5}) }

    expect(first[:gradient]).to eq(first[:value])
    expect(second[:gradient]).to eq(second[:value])
    expect(second[:value]).not_to eq(first[:value])
  end

  it "draws the Ruby evaluator's mask", numerics: :ruby do
    dropped = tf.nn.dropout(tf.ones([4, 8]), keep_prob, seed: 3)
    feed_dict = {keep_prob => 0.5}
    on_ruby = tf.session(:ruby_evaluator).run(dropped, feed_dict:)

    expect(tf.session(:rust_evaluator).run(dropped, feed_dict:)).to be_values(on_ruby)
  end
end
