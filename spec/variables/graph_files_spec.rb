# frozen_string_literal: true

RSpec.describe "loading graph files that have the same names" do
  include Graphs

  # The file of a new graph that the block builds.
  def yaml_of(&) = TensorStream::Yaml.new.get_string(tf.graph.as_default(&))

  def build_scaling(factor, input: "x", output: "y")
    tf.identity(tf.placeholder(:float32, name: input) * factor, name: output)
  end

  def scaling_file(...) = yaml_of { build_scaling(...) }

  def load_file(text, graph = nil) = TensorStream::YamlLoader.new(graph).load_from_string(text)

  def factor_of(graph, input: "x", output: "y")
    evaluate(graph[output], feed_dict: {graph[input] => 1.0})
  end

  it "refuses a second frozen model, whose names would find the first" do
    load_file(scaling_file(2.0))

    expect { load_file(scaling_file(3.0)) }.to raise_value_error(/node named x.*graph of its own/)
    expect(factor_of(tf.get_default_graph)).to eq(2.0)
  end

  it "refuses it even if nobody named its nodes" do
    load_file(yaml_of { tf.multiply(2, 10) })

    expect { load_file(yaml_of { tf.multiply(3, 10) }) }.to raise_value_error(/node named mul/)
  end

  it "keeps frozen models apart in graphs of their own" do
    doubling = load_file(scaling_file(2.0), tf.graph)
    tripling = load_file(scaling_file(3.0), tf.graph)

    expect(factor_of(doubling)).to eq(2.0)
    expect(factor_of(tripling)).to eq(3.0)
  end

  it "keeps models in one graph if only their inner names agree" do
    graph = tf.get_default_graph

    expect(load_file(scaling_file(2.0))).to be(graph)
    expect(load_file(scaling_file(3.0, input: "u", output: "v"))).to be(graph)
    expect(factor_of(graph)).to eq(2.0)
    expect(factor_of(graph, input: "u", output: "v")).to eq(3.0)
  end

  it "raises, and adds nothing, if the graph was given" do
    graph = load_file(scaling_file(2.0), tf.graph)
    size = graph.nodes.size

    expect { load_file(scaling_file(3.0), graph) }.to raise_value_error(/node named x.*YamlLoader\.new\(graph\)/)
    expect(graph.nodes.size).to eq(size)
  end

  it "adds the same frozen model again, as either copy gives the same answers" do
    2.times { load_file(scaling_file(2.0)) }

    expect(factor_of(tf.get_default_graph)).to eq(2.0)
  end

  context "when the file has variables" do
    let(:text) { variable_file([1.0]) }

    def variable_file(value, output: "y")
      yaml_of do
        tf.identity(tf.variable(value, name: "w"), name: output)
        tf.global_variables_initializer
      end
    end

    it "raises if a variable's name is taken, and the remedy works" do
      graph = load_file(variable_file(2.0, output: "y2"))
      second = variable_file(3.0, output: "y3")
      expect { load_file(second) }.to raise_value_error(/variable named w.*graph of its own/)

      tf.graph.as_default do |own_graph|
        load_file(second, own_graph)
        expect(started.run(own_graph["y3"])).to eq(3.0)
      end
      expect(started.run(graph["y2"])).to eq(2.0)
    end

    it "refuses a second load, even before they have values" do
      load_file(text)

      expect { load_file(text) }.to raise_value_error(/variable named w.*graph of its own/)
    end

    it "refuses the graph that built the model" do
      tf.variable([1.0], name: "w")
      tf.global_variables_initializer

      expect { load_file(text) }.to raise_value_error(/variable named w/)
    end

    it "refuses a graph in which a node has a variable's name, and adds nothing" do
      c(1.0, name: "w")

      expect { load_file(text) }.to raise_value_error(/named w/)
      expect(tf.get_default_graph.node_keys).to eq(["w"])
    end

    it "gives each graph its own weights" do
      first = load_file(text, tf.graph).variable_names["w"]
      second = load_file(text, tf.graph).variable_names["w"]
      first.load([2.0])
      second.load([3.0])

      expect(first.read_value).to eq([2.0])
    end

    it "lists a reused variable once, and keeps later variables apart from it" do
      reusing = yaml_of do
        tf.variable_scope("a") { tf.get_variable("w", shape: [2]) }
        tf.variable_scope("a", reuse: true) { tf.get_variable("w", shape: [2]) }
      end
      load_file(reusing)
      tf.variable_scope("a") { tf.variable(1.0, name: "w") }

      expect(tf.trainable_variables.map(&:name)).to eq(%w[a/w a/w_1])
    end
  end

  describe "in TensorFlow's text format" do
    let(:doubling) { TensorStream::Graph.parse_from_string(scaling_text(2.0)) }

    def scaling_text(factor) = tf.graph.as_default { build_scaling(factor) }.as_graph_def

    it "keeps models apart in graphs of their own" do
      doubling
      tripling = TensorStream::Graph.parse_from_string(scaling_text(3.0))

      expect(factor_of(doubling)).to eq(2.0)
      expect(factor_of(tripling)).to eq(3.0)
    end

    it "refuses a second model in one graph" do
      expect { TensorStream::GraphBuilder.new(doubling).build(scaling_text(3.0)) }
        .to raise_value_error(/parse_from_string/)
    end
  end
end
