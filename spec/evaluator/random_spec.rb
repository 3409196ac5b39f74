# frozen_string_literal: true

RSpec.describe "random ops", numerics: :ruby do
  include Graphs

  def samplers(seed)
    [
      tf.random_uniform([2, 3], minval: -1, maxval: 2.5, seed:),
      tf.random_normal([3], mean: 1.0, stddev: 2.0, seed:),
      tf.random_uniform([], seed:),
      tf.random_normal([2, 2], seed:),
      tf.nn.dropout(tf.ones([9]), 0.5, seed:),
      tf.get_variable("w", shape: [2, 3], initializer: tf.glorot_uniform_initializer(seed:)).initialized_value,
      tf.get_variable("u", shape: [2], initializer: tf.random_uniform_initializer(minval: 3, maxval: 4, seed:)).initialized_value
    ]
  end

  seeds = [0, 1234, -7, 2**32 - 1, 2**32, 2**32 + 5, 2**64 + 3, 3**70]

  seeds.each do |graph_seed|
    it "draws the Ruby evaluator's numbers, run after run, with graph seed #{graph_seed}" do
      tf.set_random_seed(graph_seed)
      fetches = [*samplers(nil), tf.cond(tf.random_uniform([]) > 0.5, tf.random_normal([1]), tf.random_uniform([1]))]
      ours, theirs = %i[rust_evaluator ruby_evaluator].map do |evaluator|
        session = tf.session(evaluator)
        Array.new(3) { session.run(fetches) }
      end
      expect(ours).to be_values(theirs, relative: 1e-14)
    end
  end

  # On the Ruby evaluator, later draws repeat the first or share a stream with other ops.
  (seeds.map { |seed| [nil, seed] } + seeds.zip(seeds.rotate) + [[5, 5]]).each do |graph_seed, seed|
    it "starts with the Ruby evaluator's numbers, with graph seed #{graph_seed.inspect} and op seed #{seed}" do
      tf.set_random_seed(graph_seed)
      samplers(seed).each do |sampler|
        expect(tf.session(:rust_evaluator).run(sampler)).to be_values(tf.session(:ruby_evaluator).run(sampler), relative: 1e-14)
      end
    end
  end

  it "follows Ruby's Random through a long draw" do
    random = Random.new(3)
    expect(tf.session.run(tf.random_uniform([70_001], seed: 3))).to eq(Array.new(70_001) { random.rand })
  end

  it "keeps one stream when a session's ops are on both evaluators" do
    tf.set_random_seed(3)
    draws = ["/ts:rust", "/ts:ruby", "/ts:rust"].map { |device| tf.device(device) { tf.random_uniform([2]) } }
    expect(tf.session.run(draws).flatten.uniq.size).to eq(6)
  end

  it "rounds the same stream to float32", numerics: :tensorflow do
    expect(tf.session.run(tf.random_uniform([], seed: 3))).to eq([Random.new(3).rand].pack("f").unpack1("f"))
  end

  [nil, 7].each do |graph_seed|
    it "moves each op's own stream on with each run, with graph seed #{graph_seed.inspect}" do
      tf.set_random_seed(graph_seed)
      draws = [3, 4].map { |seed| tf.random_uniform([], seed:, dtype: :float64) }
      2.times do
        session, streams = tf.session, [3, 4].map { |seed| Random.new(seed ^ graph_seed.to_i) }
        expect(Array.new(3) { session.run(draws) }).to eq(Array.new(3) { streams.map(&:rand) })
      end
    end
  end

  it "draws once in a run, and afresh for each unseeded node and run" do
    a, b = Array.new(2) { tf.random_normal([4]) }
    session = tf.session
    first, same, other = session.run(a, a * 1.0, b)
    expect(same).to eq(first)
    expect([first, other, session.run(a), tf.session.run(a)].flatten.uniq.size).to eq(16)
  end

  it "sees a graph seed that is set after a run" do
    x = tf.random_uniform([]).tap(&:eval)
    tf.set_random_seed(9)
    expect(tf.session.run(x)).to eq(Random.new(9).rand)
  end
end
