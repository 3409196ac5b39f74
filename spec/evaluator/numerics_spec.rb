# frozen_string_literal: true

require "open3"

RSpec.describe "the two numerics" do
  include Graphs

  include_context "with files"

  def steps(optimizer)
    w = tf.variable(1.0)
    step = optimizer.minimize(w * w)
    session = started(@evaluator)
    Array.new(3) { session.run(step).then { session.run(w) } }
  end

  def value(fetch) = started(@evaluator).run(fetch)

  def guarded_read
    v = tf.variable(1.0)
    value(tf.control_dependencies([v.assign(v + 1.0)]) { v * 10.0 })
  end

  def glorot_limit = value(tf.get_variable("w", shape: [5000], initializer: tf.glorot_uniform_initializer(seed: 1))).max.round(3)

  def distinct_draws(graph_seed)
    tf.set_random_seed(graph_seed)
    draws, session = yield, tf.session(@evaluator)
    Array.new(3) { draws.map { |draw| session.run(draw) } }.flatten(1).uniq.size
  end

  def restore_longer
    tf.variable([1.0, 2.0], name: "v")
    TensorStream::Train::Saver.new.save(started, folder)
    TensorStream::Graph.create_default
    v = tf.variable([0.0], name: "v")
    TensorStream::Train::Saver.new.restore(started, folder)
    v.read_value
  rescue TensorStream::ValueError
    :refused
  end

  # An expression, a word of its warning, and its value under :tensorflow. Under :ruby it is the Ruby evaluator's.
  def afresh(expression, evaluator)
    TensorStream::Graph.create_default
    @evaluator = evaluator
    instance_eval(expression)
  end

  {
    "steps(tf::Train::MomentumOptimizer.new(0.1, 0.9))" => ["momentum", [0.8, 0.46, 0.062]],
    "steps(tf::Train::MomentumOptimizer.new(0.1, 0.9, use_nesterov: true))" => ["momentum", [0.62, 0.2224, -0.108352]],
    "steps(tf::Train::AdagradOptimizer.new(0.1))" => ["Adagrad", [0.901227, 0.834737, 0.782299]],
    "steps(tf::Train::RMSPropOptimizer.new(0.1, centered: true))" => ["RMSProp", [0.821826, 0.678849, 0.55893]],
    "c(4.0).then { |x| value(grad(tf.rsqrt(x), x)) }" => ["rsqrt", -0.0625],
    "value(tf.truncated_normal([500], seed: 1)).map(&:abs).max > 2" => ["truncated_normal", false],
    "glorot_limit" => ["glorot_uniform", 0.024],
    "value(tf.tile(c([[1], [2]]), [1, 0]))" => ["tile", [[], []]],
    "guarded_read" => ["old value", 20.0],
    "c([-1.0, 0.0, 2.0]).then { |x| value(grad(tf.nn.relu(x), x)) }" => ["relu", [0.0, 0.0, 1.0]],
    "distinct_draws(7) { [tf.nn.dropout(tf.ones([64]), 0.5, seed: 2)] }" => ["seed", 3],
    "distinct_draws(nil) { Array.new(2) { tf.random_normal([4], seed: 2) } }" => ["seed", 3],
    "restore_longer" => ["shape", :refused]
  }.each do |expression, (word, right)|
    it "gives TensorFlow's #{expression} in silence", numerics: :tensorflow do
      expect(warnings { expect(afresh(expression, :rust_evaluator)).to be_values(right) }).to be_empty
    end

    it "keeps the Ruby evaluator's #{expression}, and warns once", numerics: :ruby do
      kept = nil
      warnings { kept = afresh(expression, :ruby_evaluator) }
      expect(kept).not_to be_values(right)
      printed = warnings { 2.times { expect(afresh(expression, :rust_evaluator)).to be_values(kept, relative: 1e-14) } }
      expect(printed).to match([a_string_including(word, "TensorStreamRs.numerics = :tensorflow")])
    end
  end

  it "multiplies for Float / tensor only under :ruby, once op_patch is loaded" do
    program = <<~RUBY
      require "tensor_stream/monkey_patches/op_patch"
      p [:ruby, :ruby, :tensorflow].map { |numerics| TensorStreamRs.numerics = numerics; (6.0 / TensorStream.constant(2.0)).eval }
    RUBY
    output, errors, = Open3.capture3(RbConfig.ruby, "-I#{__dir__}/../../lib", "-rtensor_stream_rs", "-e", program)
    expect([output, errors.lines]).to match(["[12.0, 12.0, 3.0]\n", [/multiplies/]])
  end

  it "changes precision between runs of one session, for constants, feeds and variables" do
    v, x = tf.variable(0.1), tf.placeholder(:float32)
    fetches = [c(0.1) + c(0.2), x + 0.0, v, c(2048.0, dtype: :float16) + 1.0 + 1.0]
    session = started
    printed = warnings do
      runs = %i[ruby tensorflow ruby].map { |numerics| with_settings(numerics:) { session.run(fetches, feed_dict: {x => 0.1}) } }
      doubles, single = [0.1 + 0.2, 0.1, 0.1, 2050.0], 0.10000000149011612
      expect(runs).to eq([doubles, [0.30000001192092896, single, single, 2048.0], doubles])
    end
    expect(printed).to be_empty
  end

  it "does not warn of a relu that meets no zero, nor of a seeded op with a stream to itself", numerics: :ruby do
    x = c([-1.0, 2.0])
    expect(warnings { tf.session.run(grad(tf.nn.relu(x), x), tf.random_normal([2], seed: 1)) }).to be_empty
  end

  it "does not warn of a formula that no run uses", numerics: :ruby do
    x = c(4.0)
    grad(tf.rsqrt(x), x)
    expect(warnings { tf.session.run(tf.rsqrt(x), tf.tile([1], [0])) }).to be_empty
  end

  it "may be a graph's own, until it is reset" do
    TensorStreamRs.numerics = :ruby
    graph = TensorStream::Graph.new
    sum = nil
    graph.as_default { sum = tf.constant(0.1) + 0.2 }
    graph.numerics = "tensorflow"
    expect([graph.numerics, sum.eval, (tf.constant(0.1) + 0.2).eval]).to eq([:tensorflow, 0.30000001192092896, 0.30000000000000004])
    expect { graph.numerics = :numpy }.to raise_error(TensorStream::ValueError, /ruby or tensorflow/)
    graph.numerics = nil
    expect(sum.eval).to eq(0.30000000000000004)
    graph.numerics = :tensorflow
    expect { graph.reset }.to change(graph, :numerics).to(:ruby)
  end
end
