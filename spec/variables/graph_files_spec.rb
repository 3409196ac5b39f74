# frozen_string_literal: true

RSpec.describe "loading graph files that have the same names" do
  include Graphs

  def yaml(&) = TensorStream::Yaml.new.get_string(tf.graph.as_default(&))

  def scaling(factor, input: "x", output: "y") = yaml { tf.identity(tf.placeholder(:float32, name: input) * factor, name: output) }

  def load(text, graph = nil) = TensorStream::YamlLoader.new(graph).load_from_string(text)

  def answer(graph, input = "x", output = "y") = tf.session.run(graph[output], feed_dict: {graph[input] => 1.0})

  it "gives each frozen model a graph of its own, and says so" do
    graphs = []
    expect(warnings { [2.0, 3.0, 4.0].each { |factor| graphs << load(scaling(factor)) } }).to match([/graph of its own/])
    session = tf.session
    expect(graphs.map { |graph| answer(graph) }).to eq([2.0, 3.0, 4.0])
    expect(graphs.map { |graph| session.run(graph["y"], feed_dict: {"x" => 1.0}) }).to eq([2.0, 3.0, 4.0])
  end

  it "tells apart models whose nodes nobody named" do
    graphs = []
    warnings { graphs = [2, 3].map { |factor| load(yaml { tf.multiply(factor, 10) }) } }
    expect(graphs.map { |graph| tf.session.run(graph["mul"]) }).to eq([20, 30])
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

  it "adds the same frozen model again silently" do
    expect(warnings { expect(Array.new(2) { load(scaling(2.0)) }).to all(be(tf.get_default_graph)) }).to eq([])
    expect(answer(tf.get_default_graph)).to eq(2.0)
  end

  it "loads a model into the graph that built it, and warns that the variables are shared" do
    w = tf.get_variable("w", shape: [2, 2])
    loss = tf.reduce_sum(tf.nn.dropout(tf.matmul(w, w), 0.5))
    TensorStream::Train::AdamOptimizer.new.minimize(loss)
    value = started.run(w)
    expect(warnings { load(TensorStream::Yaml.new.get_string(tf.get_default_graph)) }).to match([/share w/])
    expect(tf.session.run(tf.trainable_variables)).to eq([value])
  end

  it "refuses a second copy of a loaded model whose variables are set" do
    text = yaml { tf.get_variable("w", shape: [2, 2]).then { tf.global_variables_initializer } }
    load(text)
    started
    expect { load(text) }.to raise_error(TensorStream::ValueError, /variable named w.*graph of its own/)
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
