# frozen_string_literal: true

RSpec.describe "placement" do
  include Graphs

  def on_ruby(&) = tf.device("/ts:ruby", &)

  def on_rust(&) = tf.device("/ts:rust", &)

  # Runs the fetch with both evaluators at hand. Returns its value, and the ops that ran in Ruby.
  def run_traced(fetch, session: started(nil), **options)
    value = nil
    ruby_ops = ops_run_in_ruby { value = session.run(fetch, **options) }
    [value, ruby_ops]
  end

  [nil, %i[ruby_evaluator rust_evaluator]].each do |evaluators|
    it "mixes both evaluators in one graph, in a session for #{evaluators.inspect}" do
      x = tf.placeholder(:float32)
      squares = on_rust { tf.square(x) }
      total = on_ruby { tf.reduce_sum(-squares) }
      magnitude = on_rust { tf.abs(total) }

      value, ruby_ops = run_traced(magnitude, session: tf.session(evaluators), feed_dict: {x => [1.0, 2.0]})
      expect(value).to eq(5.0)
      expect(ruby_ops & %i[square negate sum abs]).to eq(%i[negate sum])
    end
  end

  it "takes /cpu:0 for the first evaluator" do
    value, ruby_ops = run_traced(tf.device("/cpu:0") { c(1) + 1 })

    expect(value).to eq(2)
    expect(ruby_ops).to be_empty
  end

  it "trains a variable from Ruby" do
    v = tf.variable([2.0])
    step = on_ruby { tf::Train::AdamOptimizer.new(0.5).minimize(v * v) }

    _, ruby_ops = run_traced(step)
    expect(ruby_ops).to include(:apply_adam)
    expect(evaluate(v)).to be_values([1.5])
  end

  it "lets a native read see an assignment made in Ruby" do
    v = tf.variable(1.0)

    values, ruby_ops = run_traced({assigned: on_ruby { v.assign(4.0) }, doubled: v * 2.0})
    expect(values).to eq(assigned: 4.0, doubled: 8.0)
    expect(ruby_ops).to eq([:assign])
  end

  it "keeps the types of values that pass through Ruby", numerics: :tensorflow do
    byte = on_ruby { tf.reshape(c([200], dtype: :uint8), []) }
    _, column = on_ruby { tf.split(c([[1, 2]]), 2, axis: 1) }

    expect(evaluate(byte + byte)).to eq(400 % 256)
    expect(evaluate(column * 2)).to eql([[4]])
  end

  it "refuses an op that no evaluator has, and then works" do
    expect { evaluate(op(:nothing, c(1))) }.to raise_value_error(/no evaluator has this op/)
    expect(evaluate(c(1) + 1)).to eq(2)
  end

  it "says that an op needs the Rust evaluator" do
    expect { tf.session(:ruby_evaluator).run(tf.cumsum(c([1]))) }
      .to raise_value_error(/cumsum needs the Rust evaluator/)
  end

  ["/gpu:0", "/ts:none"].each do |device|
    it "refuses a node on #{device}, and still runs the rest of the graph" do
      misplaced = tf.device(device) { c(1) + 1 }

      expect { evaluate(misplaced) }.to raise_value_error(/device #{device}/)
      expect(evaluate(c(1) + 1)).to eq(2)
    end
  end

  it "lists devices" do
    expect(tf.session.list_devices.map(&:evaluator))
      .to include(TensorStream::Evaluator::RustEvaluator, TensorStream::Evaluator::RubyEvaluator)
    expect(tf.list_local_devices).to include("job:localhost/ts:rust:cpu")
  end

  it "logs each node's device" do
    y = tf.abs(on_ruby { tf.square(c(1), name: "a") }, name: "b")

    expect { tf.session(log_device_placement: true).run(y) }
      .to output(/^a : cpu \(ruby\)\nb : cpu \(rust\)$/).to_stdout
  end

  describe "of a user's op" do
    def register(name, **options, &) = TensorStream::Evaluator::RubyEvaluator.register_op(name, options, &)

    around do |example|
      ops = TensorStream::Evaluator::RubyEvaluator.ops
      shipped = ops.dup
      example.run
      ops.replace(shipped)
    end

    it "runs it in Ruby, once, between native parts" do
      register(:reversed) { |_context, node, (values)| values.reverse.first(node.options[:count]) }
      y = op(:reversed, c([1.0, 2.0, 3.0]) * 2.0, count: 2)

      values, ruby_ops = run_traced({shifted: y + 1.0, size: tf.size(y)})
      expect(values).to eq(shifted: [7.0, 5.0], size: 2)
      expect(ruby_ops).to eq([:reversed])
    end

    context "that counts its calls" do
      let(:calls) { [] }
      let(:session) { tf.session }
      let(:tick) { op(:tick, c(0)) }

      before do
        log = calls
        register(:tick) { log.push(:call).size }
      end

      it "runs it in every run" do
        expect(Array.new(2) { session.run(tick) }).to eq([1, 2])
      end

      it "runs it in every iteration" do
        expect(session.run(tf.while_loop(->(i) { i < 5 }, ->(i) { [op(:tick, i)] }, [0]))).to eq([5])
        expect(calls.size).to eq(5)
      end

      it "does not run it in an untaken branch" do
        session.run(tf.cond(c(false), tick, c(0)))

        expect(calls).to be_empty
      end
    end

    it "lets it evaluate its own inputs, and have several outputs" do
      register(:swapped, noop: true) do |context, node, inputs|
        values = inputs.map { |input| global_eval(node, input, context) }
        TensorStream::Evaluator::OutputGroup.new(values.reverse)
      end

      expect(evaluate(op(:swapped, c(1) + 1, c(5))[1] * 2)).to eq(4)
    end

    it "refuses a result that no tensor can hold" do
      register(:words) { |_context, _node, (text)| text.split.tally }

      expect { op(:words, c("a b a")).eval }.to raise_value_error(/words.*Hash/)
    end

    it "wraps what it raises" do
      register(:broken) { raise IOError, "no disk" }
      node = tf._op(:broken, c(1))

      expect { node.eval }.to raise_error(Graphs::EXECUTION_ERROR, /broken.*no disk.*placement_spec/) do |error|
        expect(error.tensor.name).to eq(node.name)
        expect(error.wrapped_exception).to be_an_instance_of(IOError)
      end
    end

    it "says that it needs the Ruby evaluator" do
      register(:mine) { 1 }

      expect { tf.session(:rust_evaluator).run(op(:mine, c(1))) }.to raise_value_error(/needs the Ruby evaluator/)
    end

    it "cannot be on the Rust evaluator, which points to the Ruby one" do
      expect { TensorStream::Evaluator::RustEvaluator.register_op(:mine) { 1 } }
        .to raise_error(TensorStream::NotImplementedError, /RubyEvaluator/)
    end
  end
end
