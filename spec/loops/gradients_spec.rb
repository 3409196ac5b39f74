# frozen_string_literal: true

RSpec.describe "a loop and its gradient" do
  include CentralDifferences
  include Graphs

  include_context "with files"

  # The state after `count` iterations of a loop. The block takes the counter and the state, and gives the next state.
  def repeat(count, start)
    _, state = tf.while_loop(->(i, _) { i < count }, ->(i, state) { [i + 1, yield(i, state)] }, [0, start])
    state
  end

  # The same, with no loop in the graph.
  def unroll(count, start)
    count.times.reduce(start) { |state, i| yield(c(i), state) }
  end

  def random_variable(*shape)
    tf.variable(tf.random_normal(shape, dtype: :float64, seed: shape.sum))
  end

  def expect_same_value_and_gradients(looped, unrolled, sources)
    results = started.run({
      looped:,
      unrolled:,
      looped_gradients: tf.gradients(looped, sources),
      unrolled_gradients: tf.gradients(unrolled, sources)
    })

    expect_close(results[:looped], results[:unrolled], tolerance: 1e-12)
    results[:looped_gradients].zip(results[:unrolled_gradients]) do |actual, expected|
      expect(expected.flatten).to include(be_nonzero)
      expect_close(actual, expected, tolerance: 1e-12)
    end
  end

  describe "of an LSTM" do
    let!(:inputs) { random_variable(6, 2, 3) }
    let!(:kernel) { random_variable(7, 16) }
    let!(:bias) { random_variable(16) }
    let!(:start) { random_variable(2, 4) }
    let(:sources) { [inputs, kernel, bias, start] }
    let(:unrolled_outputs) do
      state = [start, start]
      Array.new(6) do |time|
        state = lstm(state, inputs[c(time)])
        state.first
      end
    end

    def lstm((hidden, cell), input)
      keep, write, show, candidate = tf.split(tf.concat([input, hidden], 1).matmul(kernel) + bias, 4, axis: 1)
      cell = tf.sigmoid(keep) * cell + tf.sigmoid(write) * tf.tanh(candidate)
      [tf.sigmoid(show) * tf.tanh(cell), cell]
    end

    it "equal the unrolled steps, in while_loop" do
      last_output, _cell = repeat(6, [start, start]) { |i, state| lstm(state, inputs[i]) }

      expect_same_value_and_gradients(last_output, unrolled_outputs.last, sources)
    end

    it "equal the unrolled steps, in scan" do
      outputs, _cells = tf.scan(->(state, input) { lstm(state, input) }, inputs, initializer: [start, start])

      expect_same_value_and_gradients(outputs, tf.stack(unrolled_outputs), sources)
    end
  end

  it "equal unrolled nested loops with a cond" do
    start = random_variable(3)
    weights = random_variable(3, 1)
    step = ->(i, j, x, y) { tf.cond(i > j, tf.sin(y * x), tf.reduce_mean(y * weights, 0)) }
    looped = repeat(3, start) { |i, x| repeat(2, x) { |j, y| step.call(i, j, x, y) } }
    unrolled = unroll(3, start) { |i, x| unroll(2, x) { |j, y| step.call(i, j, x, y) } }

    expect_same_value_and_gradients(looped, unrolled, [start, weights])
  end

  it "touch only the rows that an iteration reads, and scatter them once" do
    table = tf.placeholder(:float32)
    ids = tf.placeholder(:int32)
    total = repeat(3, 0.0) { |i, sum| sum + table[i] * tf.gather(table, ids[i + 1]) }
    grad(total, table)
    backward_loop = tf.get_default_graph.nodes.values.find { |node| node.options[:control] == "forward" }

    # It carries only the sum's gradient, and stacks an index and a row for each of the two lookups.
    expect(backward_loop.options).to include(variables: 1, stacked: 4)
  end

  it "see the same random numbers" do
    scale = c(2.0, dtype: :float64)
    product = repeat(4, scale) { |_, x| x * scale * tf.random_uniform([], dtype: :float64) }
    value, slope = evaluate(product, grad(product, scale))

    # The product is scale**5 times the draws.
    expect(slope).to be_within(1e-12).of(5 * value / 2)
  end

  it "see the value that an assigned variable had on each iteration" do
    start = c(1.0)
    factor = tf.variable(2.0)
    product = repeat(3, start) do |_, x|
      scaled = x * factor
      tf.control_dependencies([scaled, factor.assign_add(1.0)]) { tf.identity(scaled) }
    end
    value, slope = started.run(product, grad(product, start))

    expect(value).to eq(2.0 * 3.0 * 4.0)
    expect(slope).to eq(2.0 * 3.0 * 4.0)
  end

  it "let no NaN out of a branch that an iteration does not take" do
    x = c([0.0, 4.0])
    y = tf.map_fn(->(item) { tf.cond(item > 0, tf.sqrt(item), item * 3) }, x)

    expect(evaluate(grad(y, x))).to eq([3.0, 0.25])
  end

  it "honour stop_gradient and stop_gradients:" do
    x = c(3.0)
    double = x * 2
    result = repeat(2, x) { |_, value| value * tf.stop_gradient(x) + double }

    expect(evaluate(tf.gradients(result, [x]))).to eq([17.0])
    expect(evaluate(tf.gradients(result, [x], stop_gradients: [double]))).to eq([9.0])
  end

  it "refuse a second derivative" do
    x = c(3.0)
    slope = grad(repeat(2, c(1.0)) { |_, value| value * x }, x)

    expect { grad(slope, x) }
      .to raise_error(TensorStream::NotImplementedError, /no second derivative through the loop while/)
  end

  describe "in files" do
    # Builds nested loops, with nodes named "rows", "sums" and "slope".
    def build_model(weight)
      rows = tf.placeholder(:float32, shape: [nil], name: "rows")
      step = ->(sum, x) { repeat(2, sum) { |_, value| value * weight + x } }
      sums = tf.scan(step, rows, initializer: 0.0)
      tf.global_variables_initializer
      tf.identity(sums, name: "sums")
      tf.identity(grad(sums, weight), name: "slope")
    end

    def expect_model_to_work(suffix: "")
      graph = tf.get_default_graph
      sums, slope = evaluate(graph["sums#{suffix}"], graph["slope#{suffix}"], feed_dict: {"rows#{suffix}" => [1, 2]})

      expect(sums).to eq([3.0, 18.0])
      expect(slope).to eq(19.0)
    end

    it "survive YAML, even into a graph that has the same loops" do
      # A graph would refuse to load a variable twice.
      build_model(c(2.0, name: "weight"))
      text = TensorStream::Yaml.new.get_string(tf.get_default_graph)
      graph = TensorStream::Graph.create_default
      2.times { TensorStream::YamlLoader.new.load_from_string(text) }

      expect_model_to_work
      expect_model_to_work(suffix: "_1")

      new_gradient = grad(graph["sums"] + graph["sums_1"], graph["rows"])
      expect(evaluate(new_gradient, feed_dict: {"rows" => [1.0, 2.0], "rows_1" => [1.0, 2.0]})).to eq([15.0, 3.0])
    end

    it "survive the freezer" do
      build_model(tf.variable(2.0, name: "weight"))
      session = started
      TensorStream::Train::Saver.new.save(session, folder)
      TensorStream::Freezer.new.convert(session, folder, scratch("frozen.yaml"))
      TensorStream::Graph.create_default
      TensorStream::YamlLoader.new.load_from_file(scratch("frozen.yaml"))

      expect(tf.trainable_variables).to be_empty
      expect_model_to_work
    end
  end
end
