# frozen_string_literal: true

RSpec.describe "fetches and feeds" do
  include Graphs

  let(:x) { tf.placeholder(:float32, shape: [nil, 2], name: "x") }

  %i[rust_evaluator ruby_evaluator].each do |evaluator|
    context "on #{evaluator}" do
      let!(:v) { tf.variable([1.0, 2.0]) }
      let!(:session) { started(evaluator) }
      let(:one) { c(1) }

      describe "a result" do
        it "is an Array for several fetches, or for an Array of them" do
          expect(session.run(one, [v, [one]])).to eq([1, [[1.0, 2.0], [1]]])
          expect(session.run([one])).to eq([1])
          expect(session.run([])).to eq([])
        end

        it "is a Hash for a Hash" do
          fetches = {:a => one, "b" => [{c: v}], :d => {}}

          expect(session.run(fetches)).to eq({:a => 1, "b" => [{c: [1.0, 2.0]}], :d => {}})
        end

        it "is a Hash for keywords" do
          expect(session.run(loss: one)).to eq({loss: 1})
        end

        it "may be false" do
          expect(session.run(c(false))).to be(false)
        end

        it "may come from another graph" do
          other = in_another_graph { c(1) + 5 }

          expect(session.run(one + 1, other)).to eq([2, 6])
        end

        it "is the caller's own copy" do
          fetches = {variable: v, constant: c([[1]]), text: c(+"a"), computed: tf.zeros([1])}
          session.run(fetches).each_value(&:clear)
          v.read_value.clear

          expect(session.run(fetches)).to eq(variable: [1.0, 2.0], constant: [[1]], text: "a", computed: [0.0])
        end

        it "is a Tensor when asked, unless it is nil" do
          results = session.run({v:, none: tf.group([])}, as: :tensor)

          expect(results[:v]).to be_a(TensorStreamRs::Tensor).and have_attributes(to_a: [1.0, 2.0])
          expect(results[:none]).to be_nil
        end

        it "is a Tensor for each output of a multi-output op" do
          values, indices = session.run(op(:top_k, v, 1, sorted: true), as: :tensor)

          expect(values).to be_a(TensorStreamRs::Tensor).and have_attributes(to_a: [2.0])
          expect(indices).to be_a(TensorStreamRs::Tensor).and have_attributes(to_a: [1])
        end

        it "has no other form" do
          expect { session.run(v, as: :matrix) }.to raise_value_error(/as:/)
        end

        it "is refused for what is not a tensor" do
          self_containing = []
          self_containing << self_containing

          [nil, 3, "x", [v, nil], self_containing].each do |fetch|
            expect { session.run(fetch) }.to raise_value_error(/fetch/)
          end
        end
      end

      describe "options" do
        let(:options) { {feed_dict: {x => [[1, 2]]}} }

        it "may be a Hash" do
          expect(session.run(x, options)).to eql([[1.0, 2.0]])
          expect(x.eval(options)).to eql([[1.0, 2.0]])
        end

        it "may follow a Hash of fetches" do
          expect(session.run({x:}, options)).to eql({x: [[1.0, 2.0]]})
          expect(session.run({x:}, **options)).to eql({x: [[1.0, 2.0]]})
        end

        it "may stand among keywords that name fetches" do
          expect(session.run(x:, **options)).to eq({x: [[1.0, 2.0]]})
        end

        it "are only the last Hash, so a fetch may have an option's name" do
          expect(session.run(v, {as: one}, {})).to eq([[1.0, 2.0], {as: 1}])
        end
      end

      describe "a feed" do
        it "is keyed by a placeholder, its op or its name" do
          [x, x.op, "x", :x, "x:0"].each do |key|
            expect(session.run(x * 2.0, feed_dict: {key => [[1.0, 2.0]]})).to eq([[2.0, 4.0]])
          end
        end

        it "is refused under any other key" do
          expect { session.run(x, feed_dict: {3 => 1}) }.to raise_value_error(/feed_dict/)
          expect { session.run(x, feed_dict: {"y" => 1}) }.to raise_value_error(/feed_dict/)
        end

        it "is copied, so the caller may change its Array" do
          values = [3.0, 4.0]
          given = tf.placeholder(:float32)
          session.run(v.assign(given), feed_dict: {given => values})
          values.clear

          expect(session.run(v)).to eq([3.0, 4.0])
        end

        it "replaces any tensor for one run, and skips what is behind it" do
          two = c(2.0)
          step = v.assign_add([1.0, 1.0])
          feed_dict = {step => [5.0, 5.0], two => 3.0, v => [0.5, 0.5]}

          expect(session.run(step * two + v, feed_dict:)).to eq([15.5, 15.5])
          expect(session.run(v * two)).to eq([2.0, 4.0])
        end

        it "may be a graph tensor of the placeholder's type" do
          expect(session.run(x + 1.0, feed_dict: {x => tf.stack([v * 2.0])})).to eq([[3.0, 5.0]])
          expect { session.run(x, feed_dict: {x => c([[1, 2]])}) }.to raise_value_error(/float32/)
        end

        {
          "may be false" => [:boolean, false, false],
          "may be strings" => [:string, ["é"], ["é"]],
          "may be Floats for integers, which truncate them" => [:int32, [1.9, -1.9], [1, -1]]
        }.each do |claim, (dtype, fed, fetched)|
          it claim do
            placeholder = tf.placeholder(dtype)

            expect(session.run(placeholder, feed_dict: {placeholder => fed})).to eql(fetched)
          end
        end

        it "is refused, by name, if it is missing or of another shape" do
          expect { session.run(x, feed_dict: {}) }.to raise_value_error(/\bx\b/)
          expect { session.run(x, feed_dict: {x => nil}) }.to raise_value_error(/\bx\b/)
          expect { session.run(x, feed_dict: {x => [[1.0]]}) }.to raise_value_error(/\bx\b/)
        end

        it "may have another shape in each run" do
          total = tf.reduce_sum(x)

          [1, 3, 1].each do |rows|
            expect(session.run(total, feed_dict: {x => [[1.0, 2.0]] * rows})).to eq(3.0 * rows)
          end
        end
      end
    end
  end

  {
    "ragged rows" => [[1.0, 2.0], [3.0]],
    "a nil element" => [[1.0, nil]],
    "strings" => [["a", "b"]],
    "too low a rank" => [1.0, 2.0],
    "too high a rank" => [[[1.0, 2.0]]],
    "any other object" => Object.new
  }.each do |mistake, value|
    it "refuses a feed of #{mistake}" do
      expect { x.eval(feed_dict: {x => value}) }.to raise_value_error(/"x"/)
    end
  end

  it "refuses a feed_dict that is no Hash" do
    expect { x.eval(feed_dict: [1]) }.to raise_value_error(/feed_dict/)
    expect { x.eval(feed_dict: 3) }.to raise_value_error(/feed_dict/)
  end

  it "refuses a session that is not one" do
    expect { tf.constant(1.0).eval(session: 3) }.to raise_value_error(/Session.*Integer/)
  end

  it "takes an empty batch" do
    expect(tf.reduce_sum(x, 0).eval(feed_dict: {x => []})).to eq([0.0, 0.0])
  end

  describe "a node that changes after a run" do
    let(:session) { tf.session }
    let(:sum) { tf.reduce_sum(c([[1, 2]]), 1) }
    let(:doubled) { sum * 2 }

    before { session.run(doubled) }

    def expect_old_and_new_sessions_to_give(value)
      expect(session.run(doubled)).to eq(value)
      expect(tf.session.run(doubled)).to eq(value)
    end

    it "is seen after set_input" do
      sum.set_input(0, c([[5, 5]]).op)
      expect_old_and_new_sessions_to_give([20])
    end

    it "is seen after inputs=" do
      sum.inputs = [c([[5, 5]]).op, c(0).op]
      expect_old_and_new_sessions_to_give([10, 10])
    end

    it "is seen after set_option" do
      sum.set_option(:keepdims, true)
      expect_old_and_new_sessions_to_give([[6]])
    end

    it "is seen after a constant gets a new value" do
      sum.inputs[0].set_option(:value, [[4, 4]])
      expect_old_and_new_sessions_to_give([16])
    end

    it "is seen after operation=" do
      sum.operation = :prod
      expect_old_and_new_sessions_to_give([4])
    end

    it "is seen after a change within its Array of inputs, once the cache is cleared" do
      sum.inputs[1] = c(0).op
      session.clear_session_cache
      expect_old_and_new_sessions_to_give([2, 4])
    end

    it "is seen by a session that cleared its cache before its first run" do
      sum.inputs[1] = c(0).op
      new_session = tf.session
      new_session.clear_session_cache

      expect(new_session.run(doubled)).to eq([2, 4])
    end

    it "is seen by a node of another graph that reads it" do
      reader = in_another_graph { doubled + 1 }

      expect { sum.operation = :prod }.to change { session.run(reader) }.from([7]).to([5])
    end

    it "is refused if it closes a cycle" do
      sum.inputs = [doubled, sum.inputs[1]]

      expect { session.run(doubled) }.to raise_value_error(/depends on itself/)
    end

    describe "costs only its own graph its plans" do
      let(:native_graph) { TensorStreamRs::Native::Graph }
      let(:other_session) { tf.session }
      let(:unrelated) { in_another_graph { c(1) + 1 } }

      before do
        other_session.run(unrelated)
        allow(native_graph).to receive(:new).and_call_original
      end

      def expect_only_this_graph_to_be_sent_again
        expect(other_session.run(unrelated)).to eq(2)
        expect(native_graph).not_to have_received(:new)

        2.times { session.run(doubled) }
        expect(native_graph).to have_received(:new).once
      end

      it "after operation=" do
        sum.operation = :prod
        expect_only_this_graph_to_be_sent_again
      end

      it "after clear_session_cache" do
        session.clear_session_cache
        expect_only_this_graph_to_be_sent_again
      end
    end
  end
end
