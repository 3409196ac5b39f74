# frozen_string_literal: true

RSpec.describe "placement" do
  include Graphs

  def register(name, **options, &) = TensorStream::Evaluator::RubyEvaluator.register_op(name, options, &)

  around do |example|
    ops = TensorStream::Evaluator::RubyEvaluator.ops
    before = ops.dup
    example.run
    ops.replace(before)
  end

  def in_ruby(fetch, wanted, session = started(nil), **options) = ops_run_in_ruby { expect(session.run(fetch, **options)).to eq(wanted) }

  it "mixes both evaluators in one graph, whichever comes first" do
    x = tf.placeholder(:float32)
    y = tf.device("/ts:rust") { tf.square(x) }
    y = tf.device("/ts:ruby") { tf.reduce_sum(-y) }
    y = tf.device("/ts:rust") { tf.abs(y) }
    [nil, %i[ruby_evaluator rust_evaluator]].each do |names|
      expect(in_ruby(y, 5.0, tf.session(names), feed_dict: {x => [1.0, 2.0]}) & %i[square negate sum abs]).to eq(%i[negate sum])
    end
  end

  it "takes /cpu:0 for the first evaluator" do
    expect(in_ruby(tf.device("/cpu:0") { c(1) + 1 }, 2)).to be_empty
  end

  it "trains a variable from Ruby" do
    v = tf.variable([2.0])
    step = tf.device("/ts:ruby") { tf::Train::AdamOptimizer.new(0.5).minimize(v * v) }
    session = started(nil)
    expect(ops_run_in_ruby { session.run(step) }).to include(:apply_adam)
    expect(session.run(v)).to be_values([1.5])
  end

  it "lets a native read see an assignment made in Ruby" do
    v = tf.variable(1.0)
    expect(in_ruby([tf.device("/ts:ruby") { v.assign(4.0) }, v * 2.0], [4.0, 8.0])).to eq([:assign])
  end

  it "keeps the types of values that pass through Ruby", numerics: :tensorflow do
    x = tf.device("/ts:ruby") { tf.reshape(c([200], dtype: :uint8), []) }
    in_ruby([x + x, tf.device("/ts:ruby") { tf.split(c([[1, 2]]), 2, axis: 1) }[1] * 2], [144, [[4]]])
  end

  it "runs a user's op in Ruby, once, between native parts" do
    register(:reversed) { |_context, node, (values)| values.reverse.first(node.options[:count]) }
    y = op(:reversed, c([1.0, 2.0, 3.0]) * 2.0, count: 2)
    expect(in_ruby([y + 1.0, tf.size(y)], [[7.0, 5.0], 2])).to eq([:reversed])
  end

  it "runs a user's op in every run and every iteration, and not in an untaken branch" do
    calls = 0
    register(:tick) { calls += 1 }
    session, tick = tf.session, op(:tick, c(0))
    expect(Array.new(2) { session.run(tick) }).to eq([1, 2])
    session.run(tf.cond(c(false), tick, c(0)))
    expect(session.run(tf.while_loop(->(i) { i < 5 }, ->(i) { [op(:tick, i)] }, [0]))).to eq([5])
    expect(calls).to eq(5)
  end

  it "supports a user's op that evaluates its own inputs, or has several outputs" do
    register(:both, noop: true) do |context, node, inputs|
      TensorStream::Evaluator::OutputGroup.new(inputs.map { |input| global_eval(node, input, context) }.reverse)
    end
    in_ruby(op(:both, c(1) + 1, c(5))[1] * 2, 4)
  end

  it "refuses a result of a user's op that no tensor can hold" do
    register(:words) { |_context, _node, (text)| text.split.tally }
    expect { op(:words, c("a b a")).eval }.to raise_error(TensorStream::ValueError, /words.*Hash/)
  end

  it "wraps what a user's op raises" do
    register(:broken) { raise IOError, "no disk" }
    node = tf._op(:broken, c(1))
    expect { node.eval }.to raise_error(TensorStream::Evaluator::EvaluatorExcecutionException, /broken.*no disk.*placement_spec/) do |error|
      expect([error.tensor.name, error.wrapped_exception]).to match([node.name, an_instance_of(IOError)])
    end
  end

  it "says why a node has no evaluator" do
    register(:mine) { 1 }
    {
      [nil, op(:nothing, c(1))] => /no evaluator has this op/,
      [:rust_evaluator, op(:mine, c(1))] => /needs the Ruby evaluator/,
      [:ruby_evaluator, tf.cumsum(c([1]))] => /cumsum needs the Rust evaluator/,
      [nil, tf.device("/gpu:0") { c(1) + 1 }] => %r{device /gpu:0},
      [nil, tf.device("/ts:none") { c(1) + 1 }] => %r{device /ts:none}
    }.each { |(names, node), message| expect { tf.session(names).run(node) }.to raise_error(TensorStream::ValueError, message) }
    expect(tf.session.run(c(1) + 1)).to eq(2)
  end

  it "sends a user's op for the Rust evaluator to the Ruby one" do
    expect { TensorStream::Evaluator::RustEvaluator.register_op(:mine) { 1 } }.to raise_error(TensorStream::NotImplementedError, /RubyEvaluator/)
  end

  it "lists devices, and logs each node's" do
    expect(tf.session.list_devices.map(&:evaluator)).to include(TensorStream::Evaluator::RustEvaluator, TensorStream::Evaluator::RubyEvaluator)
    expect(tf.list_local_devices).to include("job:localhost/ts:rust:cpu")
    y = tf.abs(tf.device("/ts:ruby") { tf.square(c(1), name: "a") }, name: "b")
    expect { tf.session(log_device_placement: true).run(y) }.to output(/^a : cpu \(ruby\)\nb : cpu \(rust\)$/).to_stdout
  end
end
