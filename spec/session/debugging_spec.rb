# frozen_string_literal: true

require "tensor_stream/profile/report_tool"

RSpec.describe "debugging" do
  include Graphs

  let(:x) { tf.placeholder(:float32, name: "x") }
  let(:product) { tf.multiply(x, c([2.0, 3.0]), name: "product") }
  let(:total) { tf.reduce_sum(product + 1.0, name: "total") }
  let(:feed_dict) { {x => 2.0} }
  let(:session) { tf.session }

  describe "a breakpoint" do
    it "gets the node, two inputs and the result, from when it is set until it is removed" do
      calls = []
      session.run(total, feed_dict:)
      product.breakpoint = ->(node, *values) { calls << [node.name, *values] }
      expect(session.run(total, feed_dict:)).to eq(12.0)
      product.breakpoint = nil
      session.run(total, feed_dict:)
      expect(calls).to eq([["product", 2.0, [2.0, 3.0], [4.0, 6.0]]])
    end

    it "fires in each run on a constant expression, in each iteration of a loop, and not in an untaken branch" do
      seen = []
      watch = ->(node) { node.breakpoint! { |*, result| seen << result } }
      fetches = [watch.call(c(1) + 1), tf.cond(c(false), watch.call(c(9) + 1), c(0)), tf.while_loop(->(i) { i < 7 }, ->(i) { [watch.call(i + 1)] }, [5])]
      2.times { session.run(fetches) }
      expect(seen).to eq([2, 6, 7] * 2)
    end

    it "may raise, or run the session again" do
      product.breakpoint! { |*| raise IOError, session.run(c(1) + 1).to_s }
      expect { session.run(total, feed_dict:) }.to raise_error(IOError, "2")
    end
  end

  %i[rust_evaluator ruby_evaluator].each do |evaluator|
    it "logs intermediates on #{evaluator}" do
      session = tf.session(evaluator)
      session.run(total, feed_dict:, log_intermediates: true)
      history = session.last_session_context[:compute_history]
      expect(history).to include(a_hash_including(name: "product", type: :float32, shape: [2], source: /debugging_spec.rb/, description: /\*/, value: [4.0, 6.0]))
      expect(history.last).to include(name: "total", value: 12.0)
    end

    it "keeps the last run's values on #{evaluator}" do
      session = tf.session(evaluator)
      expect(session.last_session_context).to be_nil
      session.run(total, feed_dict:)
      expect(session.last_session_context.values_at(:x, "product", "total", "other")).to eq([2.0, [4.0, 6.0], 12.0, nil])
      expect(session.dump_user_ops(total)).to include(/\Aproduct .* = \[4.0, 6.0\]\z/m)
    end
  end

  it "never shows a value that the last run did not have" do
    v = tf.variable(1.0)
    doubled, noise = v * 2.0, tf.random_uniform([]) + 1.0
    session = started
    session.run(v.assign(doubled + noise))
    expect(session.last_session_context.values_at(doubled.name, noise.name)).to eq([nil, nil])
  end

  it "finds the first op that gives NaN with add_check_numerics_ops" do
    v = tf.variable([1.0])
    loss = tf.reduce_sum(tf.log(v * x, name: "culprit")) * tf.cast(tf.argmax(v) + 1, :float32)
    step = tf::Train::AdamOptimizer.new(0.1).minimize(loss)
    session = started
    tf.add_check_numerics_ops
    expect(session.run(loss, step, feed_dict: {x => 1.0}).first).to eq(0.0)
    expect { session.run(loss, feed_dict: {x => -1.0}) }.to raise_error(TensorStream::InvalidArgumentError, /culprit/)
  end

  it "profiles each node for TensorStream's report tool" do
    session = tf.session(profile_enabled: true)
    session.run(total, feed_dict:)
    operations = session.last_session_context[:profile][:operations]
    expect(operations["product"]).to include(op: :mul, shape: [2], data_type: :float32, self_time: be >= 1)
    expect(operations["total"][:eval_time]).to eq(operations.values.sum { |entry| entry[:self_time] })
    expect(TensorStream::ReportTool.profile_for(session).first.first(2)).to eq(["total", :sum])
  end

  describe "eager execution" do
    before { tf.enable_eager_execution }

    it "gives an op's value when it is asked for" do
      square = tf.matmul([[2.0]], [[3.0]])
      expect([square.value, square.to_a, tf.reduce_sum(square).to_f, (c(2) + 1).to_i]).to eql([[[6.0]], [[6.0]], 6.0, 3])
    end

    it "runs nothing twice, and nothing merely for being in an Array" do
      v = tf.variable(1.0)
      started
      step = v.assign_add(1.0)
      pair = tf.stack([step, step])
      expect(tf.session.run([pair, [step]])).to eq([[2.0, 2.0], [2.0]])
    end
  end
end
