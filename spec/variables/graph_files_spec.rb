# frozen_string_literal: true

RSpec.describe "loading graph files that have the same names" do
  include Graphs

  def yaml(&) = TensorStream::Yaml.new.get_string(tf.graph.as_default(&))

  def scaling(factor, input: "x", output: "y") = yaml { tf.identity(tf.placeholder(:float32, name: input) * factor, name: output) }

  def load(text, graph = nil) = TensorStream::YamlLoader.new(graph).load_from_string(text)

  def answer(graph, input = "x", output = "y") = tf.session.run(graph[output], feed_dict: {graph[input] => 1.0})

  it "refuses a second frozen model, whose names would find the first" do
    load(scaling(2.0))
    expect { load(scaling(3.0)) }.to raise_error(TensorStream::ValueError, /node named x.*graph of its own/)
    expect(answer(tf.get_default_graph)).to eq(2.0)
  end

  it "refuses it even if nobody named its nodes" do
    load(yaml { tf.multiply(2, 10) })
    expect { load(yaml { tf.multiply(3, 10) }) }.to raise_error(TensorStream::ValueError, /node named mul/)
  end

  it "keeps frozen models apart in graphs of their own" do
    graphs = [2.0, 3.0].map { |factor| load(scaling(factor), tf.graph) }
    expect(graphs.map { |graph| answer(graph) }).to eq([2.0, 3.0])
  end

  it "keeps models in one graph if only their inner names agree" do
    graphs = [load(scaling(2.0)), load(scaling(3.0, input: "u", output: "v"))]
    expect(graphs).to all(be(tf.get_default_graph))
    expect([answer(graphs[0]), answer(graphs[1], "u", "v")]).to eq([2.0, 3.0])
  end

  it "raises, and adds nothing, if the graph was given" do
    graph = load(scaling(2.0), tf.graph)
    expect { expect { load(scaling(3.0), graph) }.to raise_error(TensorStream::ValueError, /node named x.*YamlLoader\.new\(graph\)/) }
      .not_to change { graph.nodes.size }
  end

  it "raises if a variable's name is taken, and the remedy works" do
    first, second = [2.0, 3.0].map { |value| yaml { tf.identity(tf.variable(value, name: "w"), name: "y#{value.to_i}").then { tf.global_variables_initializer } } }
    graph = load(first)
    expect { load(second) }.to raise_error(TensorStream::ValueError, /variable named w.*graph of its own/)
    tf.graph.as_default { |own| expect(load(second, own).then { started.run(own["y3"]) }).to eq(3.0) }
    expect(started.run(graph["y2"])).to eq(2.0)
  end

  it "adds the same frozen model again, as either copy gives the same answers" do
    2.times { load(scaling(2.0)) }
    expect(answer(tf.get_default_graph)).to eq(2.0)
  end

  context "when the file has variables" do
    let(:text) { yaml { tf.variable([1.0], name: "w").then { tf.global_variables_initializer } } }

    it "refuses a second load, even before they have values" do
      load(text)
      expect { load(text) }.to raise_error(TensorStream::ValueError, /variable named w.*graph of its own/)
    end

    it "refuses the graph that built the model" do
      tf.variable([1.0], name: "w")
      tf.global_variables_initializer
      expect { load(text) }.to raise_error(TensorStream::ValueError, /variable named w/)
    end

    it "refuses a graph in which a node has a variable's name, and adds nothing" do
      c(1.0, name: "w")
      expect { load(text) }.to raise_error(TensorStream::ValueError, /named w/)
      expect(tf.get_default_graph.node_keys).to eq(["w"])
    end

    it "gives each graph its own weights" do
      first, second = Array.new(2) { load(text, tf.graph).variable_names["w"] }
      first.load([2.0])
      second.load([3.0])

      expect(first.read_value).to eq([2.0])
    end
  end

  it "lists a reused variable once, and keeps later variables apart from it" do
    load(yaml { [nil, true].each { |reuse| tf.variable_scope("a", reuse:) { tf.get_variable("w", shape: [2]) } } })
    tf.variable_scope("a") { tf.variable(1.0, name: "w") }
    expect(tf.trainable_variables.map(&:name)).to eq(%w[a/w a/w_1])
  end

  it "does the same for TensorFlow's text format" do
    first, second = [2.0, 3.0].map { |factor| tf.graph.as_default { tf.identity(tf.placeholder(:float32, name: "x") * factor, name: "y") }.as_graph_def }
    graphs = [first, second].map { |text| TensorStream::Graph.parse_from_string(text) }
    expect(graphs.map { |graph| answer(graph) }).to eq([2.0, 3.0])
    expect { TensorStream::GraphBuilder.new(graphs.first).build(second) }.to raise_error(TensorStream::ValueError, /parse_from_string/)
  end
end
