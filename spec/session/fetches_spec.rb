# frozen_string_literal: true

RSpec.describe "fetches and feeds" do
  include Graphs

  %i[rust_evaluator ruby_evaluator].each do |evaluator|
    context "on #{evaluator}" do
      let!(:v) { tf.variable([1.0, 2.0]) }
      let(:x) { tf.placeholder(:float32, shape: [nil, 2], name: "x") }
      let!(:session) { started(evaluator) }

      it "gives results in the form of the fetches" do
        one = c(1)
        expect(session.run(one, [v, [one]])).to eq([1, [[1.0, 2.0], [1]]])
        expect(session.run({:a => one, "b" => [{c: v}], :d => {}})).to eq({:a => 1, "b" => [{c: [1.0, 2.0]}], :d => {}})
        expect([session.run([one]), session.run([]), session.run(c(false)), session.run(loss: one)]).to eq([[1], [], false, {loss: 1}])
      end

      it "takes options as keywords or as a Hash, beside a Hash of fetches" do
        options = {feed_dict: {x => [[1, 2]]}}
        expect([session.run(x, options), session.run({x:}, options)[:x], session.run({x:}, **options)[:x], x.eval(options)]).to all(eql([[1.0, 2.0]]))
        expect(session.run(x:, **options)).to eq({x: [[1.0, 2.0]]})
        expect(session.run(v, {as: c(1)}, {})).to eq([[1.0, 2.0], {as: 1}])
      end

      it "refuses what is not a tensor" do
        endless = [].tap { |list| list << list }
        [nil, 3, "x", [v, nil], endless].each { |fetch| expect { session.run(fetch) }.to raise_error(TensorStream::ValueError, /fetch/) }
      end

      it "runs tensors of several graphs" do
        other = nil
        tf.graph.as_default { other = c(1) + 5 }
        expect(session.run(c(1) + 1, other)).to eq([2, 6])
      end

      it "gives the caller a copy" do
        fetches = [v, c([[1]]), c(+"a"), tf.zeros([1])]
        session.run(fetches).each(&:clear)
        v.read_value.clear
        expect(session.run(fetches)).to eq([[1.0, 2.0], [[1]], "a", [0.0]])
      end

      it "keeps no hold on a fed Array" do
        values, given = [3.0, 4.0], tf.placeholder(:float32)
        session.run(v.assign(given), feed_dict: {given => values})
        values.clear
        expect(session.run(v)).to eq([3.0, 4.0])
      end

      it "takes a placeholder, its op or its name as a key" do
        expect([x, x.op, "x", :x, "x:0"].map { |key| session.run(x * 2.0, feed_dict: {key => [[1.0, 2.0]]}) }).to all(eq([[2.0, 4.0]]))
        [3, "y"].each { |key| expect { session.run(x, feed_dict: {key => 1}) }.to raise_error(TensorStream::ValueError, /feed_dict/) }
      end

      it "feeds any tensor for one run, and skips what is behind it" do
        two, step = c(2.0), v.assign_add([1.0, 1.0])
        sum = step * two + v
        expect(session.run(sum, feed_dict: {step => [5.0, 5.0], two => 3.0, v => [0.5, 0.5]})).to eq([15.5, 15.5])
        expect(session.run(v * two)).to eq([2.0, 4.0])
      end

      it "takes a graph tensor as a value" do
        expect(session.run(x + 1.0, feed_dict: {x => tf.stack([v * 2.0])})).to eq([[3.0, 5.0]])
        expect { session.run(x, feed_dict: {x => c([[1, 2]])}) }.to raise_error(TensorStream::ValueError, /float32/)
      end

      it "feeds false, strings, and Floats to integers" do
        feed_dict = {tf.placeholder(:boolean) => false, tf.placeholder(:string) => ["é"], tf.placeholder(:int32) => [1.9, -1.9]}
        expect(session.run(feed_dict.keys, feed_dict:)).to eql([false, ["é"], [1, -1]])
      end

      it "refuses a missing feed, and one of another shape" do
        [{}, {x => nil}, {x => [[1.0]]}].each { |feed_dict| expect { session.run(x, feed_dict:) }.to raise_error(TensorStream::ValueError, /x/) }
      end

      it "follows the shape of each feed" do
        total = tf.reduce_sum(x)
        expect([1, 3, 1].map { |rows| session.run(total, feed_dict: {x => [[1.0, 2.0]] * rows}) }).to eq([3.0, 9.0, 3.0])
      end

      it "gives Tensors when asked" do
        results = session.run({v:, none: tf.group([])}, as: :tensor)
        expect([results[:v].to_a, results[:none]]).to eq([[1.0, 2.0], nil])
        expect(session.run(op(:top_k, v, 1, sorted: true), as: :tensor).map(&:to_a)).to eq([[2.0], [1]])
        expect { session.run(v, as: :matrix) }.to raise_error(TensorStream::ValueError, /as:/)
      end
    end
  end

  it "refuses feeds that are no dense tensor of the right kind" do
    x = tf.placeholder(:float32, shape: [nil, 2], name: "x")
    [[[1.0, 2.0], [3.0]], [[1.0, nil]], [["a", "b"]], [1.0, 2.0], [[[1.0, 2.0]]], Object.new].each do |value|
      expect { x.eval(feed_dict: {x => value}) }.to raise_error(TensorStream::ValueError, /"x"/)
    end
    [[1], 3].each { |feed_dict| expect { x.eval(feed_dict:) }.to raise_error(TensorStream::ValueError, /feed_dict/) }
  end

  it "takes an empty batch" do
    x = tf.placeholder(:float32, shape: [nil, 2])
    expect(tf.reduce_sum(x, 0).eval(feed_dict: {x => []})).to eq([0.0, 0.0])
  end

  describe "a node that changes after a run" do
    let(:session) { tf.session }
    let(:sum) { tf.reduce_sum(c([[1, 2]]), 1) }
    let!(:result) { (sum * 2).tap { |node| session.run(node) } }

    {
      "sum.set_input(0, c([[5, 5]]).op)" => [20],
      "sum.inputs = [c([[5, 5]]).op, c(0).op]" => [10, 10],
      "sum.set_option(:keepdims, true)" => [[6]],
      "sum.inputs[0].set_option(:value, [[4, 4]])" => [16],
      "sum.operation = :prod" => [4],
      "sum.inputs[1] = c(0).op; session.clear_session_cache" => [2, 4]
    }.each do |change, wanted|
      it "is seen after #{change}" do
        instance_eval(change)
        expect([session.run(result), tf.session.run(result)]).to all(eq(wanted))
      end
    end

    it "is seen by a session that cleared its cache before its first run" do
      sum.inputs[1] = c(0).op
      expect(tf.session.tap(&:clear_session_cache).run(result)).to eq([2, 4])
    end

    it "is seen by a node of another graph that reads it" do
      reader = nil
      tf.graph.as_default { reader = result + 1 }
      expect { sum.operation = :prod }.to change { session.run(reader) }.from([7]).to([5])
    end

    ["sum.operation = :prod", "session.clear_session_cache"].each do |change|
      it "costs only its own graph its plans after #{change}" do
        other, unrelated = tf.session, nil
        tf.graph.as_default { unrelated = c(1) + 1 }
        other.run(unrelated)
        allow(TensorStreamRs::Native::Graph).to receive(:new).and_call_original
        instance_eval(change)
        expect(other.run(unrelated)).to eq(2)
        expect(TensorStreamRs::Native::Graph).not_to have_received(:new)
        2.times { session.run(result) }
        expect(TensorStreamRs::Native::Graph).to have_received(:new).once
      end
    end

    it "is refused if it closes a cycle" do
      sum.inputs = [result, sum.inputs[1]]
      expect { session.run(result) }.to raise_error(TensorStream::ValueError, /depends on itself/)
    end
  end
end
