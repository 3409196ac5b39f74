# frozen_string_literal: true

RSpec.describe "random ops", numerics: :ruby do
  include Graphs

  # One node of each kind that draws.
  def samplers(seed)
    glorot = tf.glorot_uniform_initializer(seed:)
    uniform = tf.random_uniform_initializer(minval: 3, maxval: 4, seed:)
    [
      tf.random_uniform([2, 3], minval: -1, maxval: 2.5, seed:),
      tf.random_normal([3], mean: 1.0, stddev: 2.0, seed:),
      tf.random_uniform([], seed:),
      tf.random_normal([2, 2], seed:),
      tf.nn.dropout(tf.ones([9]), 0.5, seed:),
      tf.get_variable("w", shape: [2, 3], initializer: glorot).initialized_value,
      tf.get_variable("u", shape: [2], initializer: uniform).initialized_value
    ]
  end

  def three_runs(fetch, evaluator = :rust_evaluator)
    session = tf.session(evaluator)
    Array.new(3) { session.run(fetch) }
  end

  seeds = [0, 1234, -7, 2**32 - 1, 2**32, 2**32 + 5, 2**64 + 3, 3**70]

  seeds.each do |graph_seed|
    it "draw the Ruby evaluator's numbers, run after run, with graph seed #{graph_seed}" do
      tf.set_random_seed(graph_seed)
      fetches = samplers(nil)
      fetches << tf.cond(tf.random_uniform([]) > 0.5, tf.random_normal([1]), tf.random_uniform([1]))

      expect(three_runs(fetches)).to be_values(three_runs(fetches, :ruby_evaluator), relative: 1e-14)
    end
  end

  op_seed_alone = [nil].product(seeds)
  both_seeds = [*seeds.zip(seeds.rotate), [5, 5]]

  # On the Ruby evaluator, later draws repeat the first or share a stream with other ops.
  (op_seed_alone + both_seeds).each do |graph_seed, seed|
    it "start with the Ruby evaluator's numbers, with graph seed #{graph_seed.inspect} and op seed #{seed}" do
      tf.set_random_seed(graph_seed)

      samplers(seed).each do |sampler|
        on_ruby = tf.session(:ruby_evaluator).run(sampler)
        expect(tf.session(:rust_evaluator).run(sampler)).to be_values(on_ruby, relative: 1e-14)
      end
    end
  end

  it "follow Ruby's Random through a long draw" do
    random = Random.new(3)

    expect(evaluate(tf.random_uniform([70_001], seed: 3))).to eq(Array.new(70_001) { random.rand })
  end

  it "keep one stream when a session's ops are on both evaluators" do
    tf.set_random_seed(3)
    draws = ["/ts:rust", "/ts:ruby", "/ts:rust"].map { |device| tf.device(device) { tf.random_uniform([2]) } }

    expect(evaluate(draws).flatten.uniq.size).to eq(6)
  end

  it "round the same stream to float32", numerics: :tensorflow do
    rounded = [Random.new(3).rand].pack("f").unpack1("f")

    expect(evaluate(tf.random_uniform([], seed: 3))).to eq(rounded)
  end

  [nil, 7].each do |graph_seed|
    it "move each op's own stream on with each run of a session, with graph seed #{graph_seed.inspect}" do
      tf.set_random_seed(graph_seed)
      draws = [3, 4].map { |seed| tf.random_uniform([], seed:, dtype: :float64) }
      streams = [3, 4].map { |seed| Random.new(seed ^ graph_seed.to_i) }
      expected = Array.new(3) { streams.map(&:rand) }

      2.times { expect(three_runs(draws)).to eq(expected) }
    end
  end

  it "draw once in a run" do
    noise = tf.random_normal([4])
    direct, through_an_op = evaluate(noise, noise * 1.0)

    expect(through_an_op).to eq(direct)
  end

  it "draw afresh for each unseeded node, run and session" do
    noise = tf.random_normal([4])
    other_noise = tf.random_normal([4])
    session = tf.session
    draws = [session.run(noise, other_noise), session.run(noise), tf.session.run(noise)]

    expect(draws.flatten.uniq.size).to eq(16)
  end

  it "see a graph seed that is set after a run" do
    x = tf.random_uniform([])
    x.eval
    tf.set_random_seed(9)

    expect(evaluate(x)).to eq(Random.new(9).rand)
  end
end
