# frozen_string_literal: true

RSpec.describe "a variable's value" do
  include Graphs

  let!(:v) { tf.variable([1.0, 2.0], name: "v") }

  def descent(rate) = TensorStream::Train::GradientDescentOptimizer.new(rate)

  it "is one, whichever evaluator or session wrote it" do
    step = v.assign_add([1.0, 1.0])
    sessions = [started(:ruby_evaluator), tf.session(:rust_evaluator), tf.session(:rust_evaluator)]
    counts = sessions.cycle(2).map { |session| session.run(step).first }

    expect(counts).to eq([2.0, 3.0, 4.0, 5.0, 6.0, 7.0])
    expect(sessions.map { |session| session.run(v) }).to all(eq([7.0, 8.0]))
    expect(v.read_value).to eq([7.0, 8.0])
  end

  %i[ruby_evaluator rust_evaluator].permutation do |writer, reader|
    it "keeps its type from the #{writer} to the #{reader}" do
      variables = {
        bytes: tf.variable([250], dtype: :uint8),
        flag: tf.variable(false),
        text: tf.variable("é"),
        integers: tf.variable([1, 3]),
        wide: tf.variable(2**40, dtype: :int64)
      }
      started(writer)

      expect(tf.session(reader).run(variables))
        .to eql(bytes: [250], flag: false, text: "é", integers: [1, 3], wide: 2**40)
      expect(evaluate(variables[:bytes], as: :tensor).dtype).to eq(:uint8)
    end
  end

  it "outlives close" do
    started.close

    expect(evaluate(v)).to eq([1.0, 2.0])
  end

  it "is cleared by a reset, and so is every plan" do
    session = started
    session.run(v * 2.0)
    tf.reset_default_graph
    namesake = tf.variable([5.0], name: "v")
    expect(namesake.read_value).to be_nil

    session.run(tf.global_variables_initializer)
    expect(session.run(namesake * 2.0)).to eq([10.0])
  end

  it "belongs to its graph" do
    session = started
    tf.graph.as_default { session.run(tf.variable([9.0], name: "v").initializer) }

    expect(session.run(v)).to eq([1.0, 2.0])
  end

  it "is missing until it is initialized" do
    session = tf.session

    expect { session.run(v) }.to be_refused(/variable v is not initialized/)
    expect { session.run(v.assign_add([1.0, 1.0])) }.to be_refused(/variable v is not initialized/)
    expect(session.run(v.initializer, v).last).to eq([1.0, 2.0])
  end

  it "can start from another variable" do
    twice = tf.variable(v * 2.0)

    expect(started.run(twice)).to eq([2.0, 4.0])
  end

  it "does not change under a Tensor that was fetched" do
    step = descent(0.5).minimize(v * v)
    session = started
    fetched = session.run(v, as: :tensor)
    session.run(step)

    expect(v.read_value).to eq([0.0, 0.0])
    expect(fetched.to_a).to eq([1.0, 2.0])
  end

  it "turns from Integers to Floats when it is trained" do
    w = tf.variable([1, 3])
    started.run(descent(0.25).minimize(w * w, var_list: [w]))

    expect(w.read_value).to eq([0.5, 1.5])
  end

  it "keeps both updates when two optimizers change it in one run" do
    steps = Array.new(2) { descent(0.25).minimize(v * 1.0) }
    started.run(steps)

    expect(v.read_value).to eq([0.5, 1.5])
  end

  it "keeps its declared shape, even on the first assignment" do
    w = tf.get_variable("w", shape: [2])
    given = tf.placeholder(:float32)

    expect { evaluate(w.assign(given), feed_dict: {given => [1.0, 2.0, 3.0]}) }.to raise_value_error(/shape/)
  end
end
