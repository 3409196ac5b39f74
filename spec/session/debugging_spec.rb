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
    let(:seen) { [] }

    def watched(node) = node.breakpoint! { |*, result| seen << result }

    it "gets the node, two inputs and the result, from when it is set until it is removed" do
      session.run(total, feed_dict:)
      product.breakpoint = ->(node, left, right, result) { seen << {name: node.name, left:, right:, result:} }
      expect(session.run(total, feed_dict:)).to eq(12.0)

      product.breakpoint = nil
      session.run(total, feed_dict:)
      expect(seen).to eq([{name: "product", left: 2.0, right: [2.0, 3.0], result: [4.0, 6.0]}])
    end

    it "fires in each run on a constant expression" do
      sum = watched(c(1) + 1)
      2.times { session.run(sum) }

      expect(seen).to eq([2, 2])
    end

    it "fires in each iteration of a loop" do
      count = tf.while_loop(->(i) { i < 7 }, ->(i) { [watched(i + 1)] }, [5])
      2.times { session.run(count) }

      expect(seen).to eq([6, 7, 6, 7])
    end

    it "does not fire in an untaken branch" do
      choice = tf.cond(c(false), watched(c(9) + 1), watched(c(1) + 1))
      2.times { session.run(choice) }

      expect(seen).to eq([2, 2])
    end

    it "may raise, or run the session again" do
      product.breakpoint! { |*| raise IOError, session.run(c(1) + 1).to_s }

      expect { session.run(total, feed_dict:) }.to raise_error(IOError, "2")
    end
  end

  %i[rust_evaluator ruby_evaluator].each do |evaluator|
    context "on the #{evaluator}" do
      let(:session) { tf.session(evaluator) }

      it "logs intermediates" do
        session.run(total, feed_dict:, log_intermediates: true)
        history = session.last_session_context[:compute_history]

        expect(history.find { |entry| entry[:name] == "product" })
          .to include(type: :float32, shape: [2], source: /debugging_spec.rb/, description: /\*/, value: [4.0, 6.0])
        expect(history.last).to include(name: "total", value: 12.0)
      end

      it "has no context before the first run" do
        expect(session.last_session_context).to be_nil
      end

      it "keeps the last run's values" do
        session.run(total, feed_dict:)
        context = session.last_session_context

        expect(context[:x]).to eq(2.0)
        expect(context["product"]).to eq([4.0, 6.0])
        expect(context["total"]).to eq(12.0)
        expect(context["other"]).to be_nil
      end

      it "dumps the last run's values" do
        session.run(total, feed_dict:)

        expect(session.dump_user_ops(total)).to include(/\Aproduct .* = \[4.0, 6.0\]\z/m)
      end
    end
  end

  it "never shows a value that the last run did not have" do
    v = tf.variable(1.0)
    doubled = v * 2.0
    noise = tf.random_uniform([]) + 1.0
    session = started
    session.run(v.assign(doubled + noise))

    expect(session.last_session_context.values_at(doubled.name, noise.name)).to all(be_nil)
  end

  describe "a value that is asked for after a change" do
    let(:input) { tf.placeholder(:float32) }
    let(:factor) { tf.constant(2.0) }
    let(:scaled) { input * factor }
    let(:result) { scaled + 1.0 }

    def scaled_after(feed_dict)
      session.run(result, feed_dict:)
      yield feed_dict
      session.last_session_context[scaled.name]
    end

    it "is the run's own after a change to the feed_dict" do
      expect(scaled_after(input => [1.0, 2.0]) { |feeds| feeds[input] = [7.0] }).to eq([2.0, 4.0])
    end

    it "is the run's own after a change to a fed Array" do
      expect(scaled_after(input => [1.0, 2.0]) { |feeds| feeds[input][0] = 7.0 }).to eq([2.0, 4.0])
    end

    it "is the run's own after a change to a fed Tensor" do
      fed = TensorStreamRs::Tensor.new([1.0, 2.0], dtype: :float64)

      expect(scaled_after(input => fed) { fed[0] = 7.0 }).to eq([2.0, 4.0])
    end

    it "is the run's own after a change to the numerics", numerics: :ruby do
      session.run(result, feed_dict: {input => 0.1})

      expect(with_settings(numerics: :tensorflow) { session.last_session_context[scaled.name] }).to eq(0.2)
    end

    it "is nil after a change to a node" do
      expect(scaled_after(input => 1.0) { scaled.set_input(1, tf.constant(5.0).op) }).to be_nil
    end

    it "is nil if a random tensor was fed" do
      session.run(result, feed_dict: {input => tf.random_uniform([])})

      expect(session.last_session_context[scaled.name]).to be_nil
    end

    it "is nil after a change to the learning rate that it reads" do
      TensorStreamRs::AdjustableConstant.set(factor.op, 2.0, :float32)

      expect(scaled_after(input => 1.0) { TensorStreamRs::AdjustableConstant.set(factor.op, 3.0, :float32) }).to be_nil
    end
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

  describe "with profile_enabled" do
    let(:session) { tf.session(profile_enabled: true) }
    let(:operations) { session.last_session_context[:profile][:operations] }

    before { session.run(total, feed_dict:) }

    it "describes each node" do
      expect(operations["product"]).to include(op: :mul, shape: [2], data_type: :float32, self_time: be >= 1)
    end

    it "counts a node's inputs in its eval_time" do
      expect(operations["total"][:eval_time]).to eq(operations.values.sum { |entry| entry[:self_time] })
    end

    it "serves TensorStream's report tool" do
      slowest = TensorStream::ReportTool.profile_for(session).first

      expect(slowest).to start_with("total", :sum)
    end
  end

  describe "eager execution" do
    before { tf.enable_eager_execution }

    it "gives an op's value when it is asked for" do
      square = tf.matmul([[2.0]], [[3.0]])

      expect(square.value).to eql([[6.0]])
      expect(square.to_a).to eql([[6.0]])
      expect(tf.reduce_sum(square).to_f).to eql(6.0)
      expect((c(2) + 1).to_i).to eql(3)
    end

    it "runs nothing twice, and nothing merely for being in an Array" do
      v = tf.variable(1.0)
      started
      step = v.assign_add(1.0)
      pair = tf.stack([step, step])

      expect(evaluate([pair, [step]])).to eq([[2.0, 2.0], [2.0]])
    end
  end
end
