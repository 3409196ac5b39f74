# frozen_string_literal: true

require "tmpdir"

RSpec.describe "a loop and its gradient" do
  include CentralDifferences

  let(:ts) { TensorStream }
  let(:session) { ts.session(:rust_evaluator) }

  def repeat(count, *start, &body) = ts.while_loop(->(i, *) { i < count }, ->(i, *state) { [i + 1, *body.call(i, *state)] }, [0, *start]).drop(1)

  def unroll(count, *start) = count.times.reduce(start) { |state, i| yield(ts.constant(i), *state) }

  def run(fetches, feeds = {})
    session.run(ts.global_variables_initializer)
    session.run(fetches, feed_dict: feeds)
  end

  def random_variable(*shape) = ts.variable(ts.random_normal(shape, dtype: :float64, seed: shape.sum))

  def expect_alike(looped, unrolled, sources)
    actual, expected = run([looped, unrolled].map { |result| [result, *ts.gradients(result, sources)] })
    actual.zip(expected) { |value, reference| expect_close(value, reference, tolerance: 1e-12) }
    expect(expected.drop(1).map { |gradient| [gradient].flatten.any?(&:nonzero?) }).to all(be(true))
  end

  it "equal an unrolled LSTM" do
    sources = [random_variable(6, 2, 3), random_variable(7, 16), random_variable(16), random_variable(2, 4)]
    inputs, kernel, bias, start = sources
    step = lambda do |(hidden, cell), input|
      keep, write, show, candidate = ts.split(ts.concat([input, hidden], 1).matmul(kernel) + bias, 4, axis: 1)
      cell = ts.sigmoid(keep) * cell + ts.sigmoid(write) * ts.tanh(candidate)
      [ts.sigmoid(show) * ts.tanh(cell), cell]
    end
    outputs = []
    last, _ = unroll(6, start, start) { |i, *state| step.call(state, inputs[i]).tap { |hidden, _| outputs << hidden } }

    expect_alike(repeat(6, start, start) { |i, *state| step.call(state, inputs[i]) }.first, last, sources)
    expect_alike(ts.scan(step, inputs, initializer: [start, start]).first, ts.stack(outputs), sources)
  end

  it "equal unrolled nested loops with a cond" do
    sources = [random_variable(3), random_variable(3, 1)]
    looped, unrolled = %i[repeat unroll].map do |form|
      send(form, 3, sources[0]) do |i, x|
        send(form, 2, x) { |j, y| [ts.cond(i > j, ts.sin(y * x), ts.reduce_mean(y * sources[1], 0))] }
      end.first
    end

    expect_alike(looped, unrolled, sources)
  end

  it "touch only the rows that an iteration reads, and scatter them once" do
    table, ids = ts.placeholder(:float32), ts.placeholder(:int32)
    ts.gradients(repeat(3, 0.0) { |i, sum| [sum + table[i] * ts.gather(table, ids[i + 1])] }, [table])
    backward = ts.get_default_graph.nodes.values.find { |node| node.options[:control] == "forward" }

    expect(backward.options).to include(variables: 1, stacked: 4)
  end

  it "see the same random numbers" do
    scale = ts.constant(2.0, dtype: :float64)
    product, = repeat(4, scale) { |_, x| [x * scale * ts.random_uniform([], dtype: :float64)] }
    value, slope = run([product, *ts.gradients(product, [scale])])

    expect(slope).to be_within(1e-12).of(5 * value / 2)
  end

  it "see the value that an assigned variable had on each iteration" do
    start, factor = ts.constant(1.0), ts.variable(2.0)
    product, = repeat(3, start) do |_, x|
      scaled = x * factor
      [ts.control_dependencies([scaled, factor.assign_add(1.0)]) { ts.identity(scaled) }]
    end

    expect(run([product, *ts.gradients(product, [start])])).to eq([24.0, 24.0])
  end

  it "let no NaN out of a branch that an iteration does not take" do
    x = ts.constant([0.0, 4.0])

    expect(run(ts.gradients(ts.map_fn(->(item) { ts.cond(item > 0, ts.sqrt(item), item * 3) }, x), [x]))).to eq([[3.0, 0.25]])
  end

  it "honour stop_gradient and stop_gradients:" do
    x = ts.constant(3.0)
    double = x * 2
    result, = repeat(2, x) { |_, value| [value * ts.stop_gradient(x) + double] }

    expect(run([*ts.gradients(result, [x]), *ts.gradients(result, [x], stop_gradients: [double])])).to eq([17.0, 9.0])
  end

  it "refuse a second derivative" do
    x = ts.constant(3.0)
    slope, = ts.gradients(repeat(2, ts.constant(1.0)) { |_, value| [value * x] }, [x])

    expect { ts.gradients(slope, [x]) }.to raise_error(TensorStream::NotImplementedError, /no second derivative through the loop while/)
  end

  describe "in files" do
    let(:weight) { ts.variable(2.0, name: "weight") }
    let!(:fetches) do
      rows = ts.placeholder(:float32, shape: [nil], name: "rows")
      weight = self.weight
      sums = ts.scan(->(sum, x) { repeat(2, sum) { |_, value| [value * weight + x] }.first }, rows, initializer: 0.0)
      ts.global_variables_initializer
      [ts.identity(sums, name: "sums"), ts.identity(ts.gradients(sums, [weight])[0], name: "slope")]
    end
    let(:expected) { [[3.0, 18.0], 19.0] }

    def run_named(suffix = "")
      graph = ts.get_default_graph
      ts.session(:rust_evaluator).run([graph["sums#{suffix}"], graph["slope#{suffix}"]], feed_dict: {"rows#{suffix}" => [1.0, 2.0]})
    end

    context "with no variables, which a graph refuses to load twice" do
      let(:weight) { ts.constant(2.0, name: "weight") }

      it "survive YAML, even into a graph that has the same loops" do
        text = TensorStream::Yaml.new.get_string(ts.get_default_graph)
        TensorStream::Graph.create_default
        2.times { TensorStream::YamlLoader.new.load_from_string(text) }
        graph = ts.get_default_graph

        expect([run_named, run_named("_1")]).to all(eq(expected))
        expect(session.run(ts.gradients(graph["sums"] + graph["sums_1"], [graph["rows"]]), feed_dict: {"rows" => [1.0, 2.0], "rows_1" => [1.0, 2.0]})).to eq([[15.0, 3.0]])
      end
    end

    it "survive the freezer" do
      Dir.mktmpdir do |folder|
        session.run(ts.global_variables_initializer)
        TensorStream::Train::Saver.new.save(session, folder)
        TensorStream::Freezer.new.convert(session, folder, frozen = File.join(folder, "frozen.yaml"))
        TensorStream::Graph.create_default
        TensorStream::YamlLoader.new.load_from_file(frozen)
      end

      expect(ts.trainable_variables).to be_empty
      expect(run_named).to eq(expected)
    end
  end
end
