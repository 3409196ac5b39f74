# frozen_string_literal: true

require "tmpdir"

RSpec.describe "graphs as YAML" do
  let(:tf) { TensorStream }

  def dump = TensorStream::Yaml.new.get_string(tf.get_default_graph)

  def reload(text = dump)
    TensorStream::Graph.create_default
    TensorStream::YamlLoader.new.load_from_string(text)
  end

  def frozen_copy(session)
    Dir.mktmpdir do |folder|
      TensorStream::Train::Saver.new.save(session, folder)
      TensorStream::Freezer.new.convert(tf.session, folder, File.join(folder, "frozen.yaml"))
      reload(File.read(File.join(folder, "frozen.yaml")))
    end
  end

  it "keeps nil inputs, and tensors in options and constants" do
    x = tf.constant([[1, 9], [7, 2]])
    two = tf.constant(1) + 1
    tf.argmax(x, name: "largest")
    tf.transpose(x)
    tf.slice(x, [0, 1], tf.stack([two, 1]), name: "column")
    tf.identity(tf.constant([two, two]), name: "pair")
    tf.identity(false, name: "no")
    graph = reload
    expect(tf.session.run(%w[largest transpose column pair no].map { |name| graph[name] })).to eq([[1, 0], [[1, 7], [9, 2]], [[9], [2]], [2, 2], false])
  end

  it "keeps groups of variables and of nested Arrays" do
    w = tf.variable(1.0, name: "w")
    tf.group([[w.initializer], [[w]]], name: "start")
    graph = reload
    tf.session.run(graph["start"])
    expect(tf.session.run(graph["variable_v2"])).to eq(1.0)
  end

  it "keeps Hash and Array options" do
    options = {table: {"a" => [1, nil], :b => {c: :d}}, list: [[0, 1], [2.5]]}
    tf._op(:identity, 1, **options, name: "tagged")
    expect(reload["tagged"].options).to include(options)
  end

  it "keeps initializers, and the shapes of variables with and without one" do
    ones = tf.get_variable("ones", shape: [2, 1], dtype: :int64, initializer: tf.ones_initializer)
    tf.identity(ones + tf.get_variable("fives", shape: [3], dtype: :int64, initializer: tf.constant_initializer(5)), name: "sum")
    tf.global_variables_initializer
    text = dump
    tf.get_variable("late", shape: [4, 5])
    expect(reload.get_collection(TensorStream::GraphKeys::GLOBAL_VARIABLES).map { |variable| variable.shape.shape }).to eq([[2, 1], [3], [4, 5]])

    graph = reload(text)
    tf.session.run(tf.global_variables_initializer)
    expect(graph["sum"].shape.shape).to eq([2, 3])
    expect(tf.session.run(graph["variable_v2"], graph["variable_v2_1"])).to eql([[[1], [1]], [5, 5, 5]])
  end

  it "keeps a variable out of training if it was not trainable" do
    tf.variable(1.0, name: "learned")
    tf.variable(1.0, name: "fixed", trainable: false)
    reload
    expect(tf.trainable_variables.map(&:name)).to eq(["learned"])
  end

  it "freezes an empty variable with all its axes" do
    tf.identity(tf.variable(TensorStreamRs::Tensor.new(shape: [0, 3])), name: "rows")
    session = tf.session
    session.run(tf.global_variables_initializer)
    expect(session.run(frozen_copy(session)["rows"], as: :tensor).shape).to eq([0, 3])
  end

  it "writes again what it read" do
    loss = tf.reduce_sum(tf.matmul(tf.placeholder(:float32, shape: [nil, 2]), tf.get_variable("w", shape: [2, 2])))
    TensorStream::Train::AdamOptimizer.new.minimize(loss)
    tf.global_variables_initializer
    text = dump
    reload(text)
    again, first = [dump, text].map { |yaml| YAML.unsafe_load(yaml).map { |record| (record[:op] == "flow_group") ? record.except(:data_type) : record } }
    expect(again).to eq(first)
  end

  it "wires a file to its own nodes when their names are taken" do
    tf.multiply(2, 3)
    text = dump
    TensorStream::Graph.create_default
    tf.constant(100)
    expect(tf.session.run(TensorStream::YamlLoader.new.load_from_string(text)["mul"])).to eq(6)
  end

  it "adds nothing from a damaged file" do
    tf.negate(1)
    text = dump
    ["- 3", "{", "--- !ruby/object:Object {}"].each { |bad| expect { reload(bad) }.to raise_error(TensorStreamRs::FormatError) }
    expect { reload(text.sub("- Const", "- Gone")) }.to raise_error(TensorStream::KeyError, /Gone/)
    expect(tf.get_default_graph.nodes).to be_empty
  end

  it "keeps a loop whole in a frozen model" do
    rate = tf.get_variable("rate", shape: [], initializer: tf.constant_initializer(3))
    _, power = tf.while_loop(->(count, _) { count < 4 }, ->(count, value) { [count + 1, value * rate] }, [0, 1.0])
    tf.identity(power, name: "power")
    session = tf.session.tap { |fresh| fresh.run(tf.global_variables_initializer) }
    expect(tf.session.run(frozen_copy(session)["power"])).to eq(81.0)
  end

  it "freezes a model with nil inputs and input-less initializers" do
    w = tf.get_variable("w", shape: [2, 3], initializer: tf.constant_initializer(2))
    tf.reduce_sum(tf.transpose(w) * tf.placeholder(:float32, name: "x"), 1, name: "y")
    session = tf.session
    session.run(tf.global_variables_initializer)
    graph = frozen_copy(session)
    expect(graph.nodes.values.map(&:operation)).not_to include(:variable_v2, :assign)
    expect(tf.session.run(graph["y"], feed_dict: {"x" => 10.0})).to eq([40.0] * 3)
  end
end
