# frozen_string_literal: true

RSpec.describe "graphs in TensorFlow's text format" do
  let(:tf) { TensorStream }

  # Puts each field on a line of its own.
  def node(name, op, *inputs, **attributes)
    fields = attributes.map { |key, value| "attr {\nkey: \"#{key}\"\nvalue {\n#{value.gsub("; ", "\n")}\n}\n}\n" }
    "node {\nname: \"#{name}\"\nop: \"#{op}\"\n#{inputs.map { |input| "input: \"#{input}\"\n" }.join}#{fields.join}}\n"
  end

  def const(name, type, dims, content)
    shape = dims.map { |length| "dim {; size: #{length}; }; " }.join
    node(name, "Const", dtype: "type: #{type}", value: "tensor {; dtype: #{type}; tensor_shape {; #{shape}}; #{content}; }")
  end

  def run(text, *names)
    graph = TensorStream::Graph.parse_from_string(text)
    tf.session.run(names.map { |name| graph[name] })
  end

  def legacy_value(text)
    reader = TensorStream::Protobuf.new
    reader.parse_value(reader.load_from_string(text).dig(0, "attributes", 1, "value"))
  end

  it "reads interpolation in a tensor's bytes as bytes" do
    bytes = "\#{raise}"
    text = const("a", "DT_INT32", [2], "tensor_content: \"#{bytes}\"")
    expect([run(text, "a").first, legacy_value(text)]).to all(eq(bytes.unpack("l<*")))
  end

  it "undoes each escape once" do
    text = const("a", "DT_INT32", [2], 'tensor_content: "\\\\n\\"\\n\\\\001"')
    expect([run(text, "a").first, legacy_value(text)]).to all(eq("\\n\"\n\\001".unpack("l<*")))
  end

  it "reads listed, repeated and omitted values of each type" do
    text = const("a", "DT_DOUBLE", [2, 2], "double_val: 0.1; double_val: -inf") + const("b", "DT_INT64", [2], "") +
      const("c", "DT_BOOL", [], "bool_val: false") + const("d", "DT_STRING", [1], 'string_val: "\303\251"') +
      const("e", "DT_HALF", [], "half_val: 48640")
    low = -Float::INFINITY
    expect(run(text, *"a".."e")).to eql([[[0.1, low], [low, low]], [0, 0], false, ["é"], -1.5])
  end

  it "translates ops whose names, inputs or options differ" do
    text = const("x", "DT_FLOAT", [2], "float_val: -1.5; float_val: 2") + const("zero", "DT_INT32", [], "int_val: 0") +
      const("one", "DT_INT32", [1], "int_val: 1") + node("relu", "Relu", "x") + node("pack", "Pack", "x", "relu:0", N: "i: 2") +
      node("sum", "Sum", "pack", "zero", keep_dims: "b: true") + node("split", "Split", "zero", "x", num_split: "i: 2") +
      node("add", "AddV2", "split", "split:1") + node("cast", "Cast", "x", DstT: "type: DT_INT32") +
      node("slice", "Slice", "x", "one", "one") + node("item", "StridedSlice", "x", "one", "one", "one", shrink_axis_mask: "i: 1")
    expect(run(text, "sum", "add", "cast", "slice", "item")).to eql([[[-1.5, 4.0]], [0.5], [-1, 2], [2.0], 2.0])
  end

  it "builds variables, placeholders and control inputs in a graph of their own" do
    text = const("start", "DT_FLOAT", [], "float_val: 3") + node("w", "VariableV2", dtype: "type: DT_FLOAT", shape: "shape {; }") +
      node("w/Assign", "Assign", "w", "start") + node("init", "NoOp", "^w/Assign") +
      node("x", "Placeholder", dtype: "type: DT_FLOAT", shape: "shape {; unknown_rank: true; }") + node("y", "Mul", "w", "x", "^start")
    graph = TensorStream::Graph.parse_from_string(text)
    expect(tf.session.run(graph["init"], graph["y"], feed_dict: {"x" => [1, 2]})).to eq([nil, [3.0, 6.0]])
    expect(tf.get_default_graph.nodes).to be_empty
  end

  it "gives TensorFlow's meaning to ops that TensorStream also has, in any order" do
    pooling = {ksize: "list {; i: 1; i: 2; i: 1; i: 1; }", strides: "list {; i: 1; i: 1; i: 1; i: 1; }", padding: 's: "VALID"'}
    text = node("select", "SelectV2", "flags", "square", "zero") + node("max", "Max", "square", "zero") + node("mod", "Mod", "square", "two") +
      node("div", "Div", "square", "two") + node("grad", "MaxPoolGrad", "image", "pooled", "upstream", **pooling) + node("pooled", "MaxPool", "image", **pooling) +
      const("flags", "DT_BOOL", [2], "bool_val: true; bool_val: false") + const("square", "DT_INT32", [2, 2], "int_val: -3; int_val: 4; int_val: 5; int_val: -7") +
      const("zero", "DT_INT32", [], "") + const("two", "DT_INT32", [], "int_val: 2") +
      const("image", "DT_FLOAT", [1, 2, 1, 1], "float_val: 1; float_val: 2") + const("upstream", "DT_FLOAT", [1, 1, 1, 1], "float_val: 7")
    expect(run(text, "select", "max", "mod", "div", "grad")).to eql([[[-3, 0], [5, 0]], [5, 4], [[-1, 0], [1, -1]], [[-1, 2], [2, -3]], [[[[0.0]], [[7.0]]]]])
    expect { run(text + node("rows", "GatherV2", "square", "square", "two", batch_dims: "i: 1")) }.to raise_error(TensorStreamRs::FormatError, /batch_dims/)
  end

  it "writes every type, and variables, as valid protocol buffer text" do
    values = {float64: [0.1, 1e300], float32: [0.1, 2.0], float16: 1.5, int64: [2**40], uint8: 200, boolean: [true, false], string: ["é\"\n"]}
    values.each { |dtype, value| tf.constant(value, dtype:, name: dtype.to_s) }
    tf.identity(tf.variable(tf.ones([2]), name: "v") * 2, name: "y")
    start = tf.global_variables_initializer
    text = tf.get_default_graph.as_graph_def
    expect(run(text, *values.keys.map(&:to_s), start.name, "y")).to eq([*values.values, nil, [2.0, 2.0]])
    expect(TensorStreamRs::GraphDef.parse(text)[:node].size).to eq(tf.get_default_graph.nodes.size)
  end

  it "reads what TensorStream writes" do
    awkward = "\\n\"?".unpack1("e")
    tf.reduce_sum(tf.constant([[awkward, 0.0]]) * 2.0, 1, name: "y")
    expect(run(tf.get_default_graph.as_graph_def, "y")).to eq([[awkward * 2]])
  end

  it "refuses a damaged file" do
    ["node {", "}", "nonsense", "node {\n}", const("a", "DT_INT32", [3], 'tensor_content: "abcd"'), const("a", "DT_INT32", [], "int_val: x")].each do |text|
      expect { TensorStream::Graph.parse_from_string(text) }.to raise_error(TensorStreamRs::FormatError)
    end
    expect { run(const("a", "DT_FLOAT", [2**40], ""), "a") }.to raise_error(TensorStreamRs::LimitError)
  end
end
