# frozen_string_literal: true

RSpec.describe "graphs in TensorFlow's text format" do
  include Graphs

  include_context "with files"

  # Each attribute is the text of its value, such as "i: 2".
  def node(name, op, *inputs, **attributes)
    fields = [%(name: "#{name}"), %(op: "#{op}")]
    fields += inputs.map { |input| %(input: "#{input}") }
    fields += attributes.map { |key, value| message("attr", %(key: "#{key}"), message("value", value)) }
    message("node", *fields)
  end

  # With one field on each line, which is all that `TensorStream::Protobuf` reads.
  def message(name, *fields) = "#{name} {\n#{fields.map { |field| "#{field.chomp}\n" }.join}}\n"

  def const(name, type, dims, *content)
    shape = message("tensor_shape", *dims.map { |length| message("dim", "size: #{length}") })
    node(name, "Const", dtype: "type: #{type}", value: message("tensor", "dtype: #{type}", shape, *content))
  end

  def listed(field, *items) = items.map { |item| "#{field}: #{item}" }

  def parse(text) = TensorStream::Graph.parse_from_string(text)

  def value_of(name, *nodes) = evaluate(parse(nodes.join)[name])

  describe "a constant's raw bytes" do
    # What TensorStream's own parser, which is public, makes of the first node.
    def value_from_host_parser(text)
      reader = TensorStream::Protobuf.new
      reader.parse_value(reader.load_from_string(text).dig(0, "attributes", 1, "value"))
    end

    {
      "are never run as Ruby" => ["\#{raise}", "\#{raise}"],
      "have each escape undone once" => ['\\\\n\\"\\n\\\\001', "\\n\"\n\\001"]
    }.each do |claim, (escaped, bytes)|
      describe claim do
        let(:text) { const("a", "DT_INT32", [2], %(tensor_content: "#{escaped}")) }

        it "by parse_from_string" do
          expect(value_of("a", text)).to eq(bytes.unpack("l<*"))
        end

        it "by TensorStream::Protobuf" do
          expect(value_from_host_parser(text)).to eq(bytes.unpack("l<*"))
        end
      end
    end
  end

  describe "a constant's listed items" do
    it "repeat the last one" do
      text = const("a", "DT_DOUBLE", [2, 2], "double_val: 0.1", "double_val: -inf")
      low = -Float::INFINITY

      expect(value_of("a", text)).to eql([[0.1, low], [low, low]])
    end

    it "are zeros if there are none" do
      expect(value_of("a", const("a", "DT_INT64", [2]))).to eql([0, 0])
    end

    it "may be booleans" do
      expect(value_of("a", const("a", "DT_BOOL", [], "bool_val: false"))).to be(false)
    end

    it "may be text in UTF-8" do
      expect(value_of("a", const("a", "DT_STRING", [1], 'string_val: "\303\251"'))).to eq(["é"])
    end

    it "may be the bits of a float16" do
      expect(value_of("a", const("a", "DT_HALF", [], "half_val: 48640"))).to eql(-1.5)
    end

    it "may be in brackets, with several fields on a line" do
      expect(value_of("a", const("a", "DT_INT32", [3], "int_val: [1, 2] int_val: 3 # A comment"))).to eq([1, 2, 3])
    end
  end

  describe "an op whose name, inputs or options differ from ours" do
    let(:constants) do
      [
        const("x", "DT_FLOAT", [2], *listed("float_val", -1.5, 2)),
        const("zero", "DT_INT32", [], "int_val: 0"),
        const("one", "DT_INT32", [1], "int_val: 1")
      ]
    end

    it "is translated for Relu, Pack and Sum" do
      nodes = [
        node("relu", "Relu", "x"),
        node("pack", "Pack", "x", "relu:0", N: "i: 2"),
        node("sum", "Sum", "pack", "zero", keep_dims: "b: true")
      ]

      expect(value_of("sum", constants, nodes)).to eql([[-1.5, 4.0]])
    end

    it "is translated for Split, whose outputs are read by suffix" do
      nodes = [node("split", "Split", "zero", "x", num_split: "i: 2"), node("add", "AddV2", "split", "split:1")]

      expect(value_of("add", constants, nodes)).to eql([0.5])
    end

    it "is translated for Cast" do
      expect(value_of("y", constants, node("y", "Cast", "x", DstT: "type: DT_INT32"))).to eql([-1, 2])
    end

    it "is translated for Slice" do
      expect(value_of("y", constants, node("y", "Slice", "x", "one", "one"))).to eql([2.0])
    end

    it "is translated for a StridedSlice with a mask" do
      slice = node("y", "StridedSlice", "x", "one", "one", "one", shrink_axis_mask: "i: 1")

      expect(value_of("y", constants, slice)).to eql(2.0)
    end
  end

  # Each node comes before its inputs, as a file may have it.
  describe "an op that TensorStream has with another meaning" do
    let(:constants) do
      [
        const("square", "DT_INT32", [2, 2], *listed("int_val", -3, 4, 5, -7)),
        const("flags", "DT_BOOL", [2], *listed("bool_val", true, false)),
        const("zero", "DT_INT32", []),
        const("two", "DT_INT32", [], "int_val: 2")
      ]
    end

    it "broadcasts its flags for SelectV2" do
      expect(value_of("y", node("y", "SelectV2", "flags", "square", "zero"), constants)).to eql([[-3, 0], [5, 0]])
    end

    it "is a reduction for Max" do
      expect(value_of("y", node("y", "Max", "square", "zero"), constants)).to eql([5, 4])
    end

    it "truncates for Mod" do
      expect(value_of("y", node("y", "Mod", "square", "two"), constants)).to eql([[-1, 0], [1, -1]])
    end

    it "truncates for Div" do
      expect(value_of("y", node("y", "Div", "square", "two"), constants)).to eql([[-1, 2], [2, -3]])
    end

    it "takes the pool's result for MaxPoolGrad" do
      window = {
        ksize: message("list", *listed("i", 1, 2, 1, 1)),
        strides: message("list", *listed("i", 1, 1, 1, 1)),
        padding: 's: "VALID"'
      }
      nodes = [
        node("y", "MaxPoolGrad", "image", "pooled", "upstream", **window),
        node("pooled", "MaxPool", "image", **window),
        const("image", "DT_FLOAT", [1, 2, 1, 1], *listed("float_val", 1, 2)),
        const("upstream", "DT_FLOAT", [1, 1, 1, 1], "float_val: 7")
      ]

      expect(value_of("y", nodes)).to eql([[[[0.0]], [[7.0]]]])
    end

    it "is refused for a gather with batch axes" do
      gather = node("y", "GatherV2", "square", "square", "two", batch_dims: "i: 1")

      expect { parse([gather, constants].join) }.to raise_error(TensorStreamRs::FormatError, /batch_dims/)
    end
  end

  describe "a graph with a variable, a placeholder and control inputs" do
    let(:text) do
      [
        const("start", "DT_FLOAT", [], "float_val: 3"),
        node("w", "VariableV2", dtype: "type: DT_FLOAT", shape: message("shape")),
        node("w/Assign", "Assign", "w", "start"),
        node("init", "NoOp", "^w/Assign"),
        node("x", "Placeholder", dtype: "type: DT_FLOAT", shape: message("shape", "unknown_rank: true")),
        node("y", "Mul", "w", "x", "^start")
      ].join
    end

    it "can be initialized and run" do
      graph = parse(text)

      expect(evaluate(graph["init"])).to be_nil
      expect(evaluate(graph["y"], feed_dict: {"x" => [1, 2]})).to eq([3.0, 6.0])
    end

    it "is built in a graph of its own" do
      parse(text)

      expect(tf.get_default_graph.nodes).to be_empty
    end
  end

  # Its own `as_graph_def` wrote the fixture, which has unquoted strings, an unescaped quote and unknown types.
  describe "the text of TensorStream 1.0.9" do
    let(:graph) { parse(File.binread(fixture("graphs/tensor_stream_1.0.9.pbtxt"))) }

    it "keeps raw bytes that hold quotes" do
      with_quotes = "\"?\"A".unpack1("e")

      expect(evaluate(graph["Const"])).to eq([[1.5, 2.0], [3.0, with_quotes], [5.0, 6.0]])
    end

    it "keeps doubles, which it cut to floats" do
      expect(evaluate(graph["d"])).to eq([0.1, 0.2].pack("e*").unpack("e*"))
    end

    it "keeps an integer beyond its declared type" do
      expect(evaluate(graph["big"])).to eq(2**40)
    end

    it "keeps strings" do
      expect(evaluate(graph["s"])).to eq(["a\"é", "b"])
    end

    it "keeps float and list options" do
      expect(graph["random_uniform"].options).to include(minval: 0.5, maxval: 2.5)
      expect(graph["squeeze"].options).to include(axis: [0])
    end
  end

  describe "as_graph_def" do
    def text = tf.get_default_graph.as_graph_def

    {
      float64: [0.1, 1e300], float32: [0.1, 2.0], float16: 1.5, int64: [2**40], uint8: 200, boolean: [true, false],
      string: ["é\"\n"]
    }.each do |dtype, value|
      it "keeps a constant of #{dtype}" do
        tf.constant(value, dtype:, name: "a")

        expect(value_of("a", text)).to eq(value)
      end

      it "writes a constant of #{dtype} as valid text" do
        tf.constant(value, dtype:, name: "a")

        # Unlike parse_from_string, this repairs nothing.
        expect(TensorStreamRs::GraphDef.parse(text)[:node].size).to eq(1)
      end
    end

    it "keeps a float whose bytes look like escapes" do
      awkward = "\\n\"?".unpack1("e")
      tf.reduce_sum(tf.constant([[awkward, 0.0]]) * 2.0, 1, name: "y")

      expect(value_of("y", text)).to eq([awkward * 2])
    end

    it "keeps all the axes of an empty constant" do
      tf.constant(TensorStreamRs::Tensor.new(shape: [0, 3]), name: "a")

      expect(evaluate(parse(text)["a"], as: :tensor).shape).to eq([0, 3])
    end

    it "keeps every item of a list option that mixes integers and floats" do
      tf._op(:identity, 1, bounds: [1, 2.5, 3], name: "tagged")

      expect(parse(text)["tagged"].options[:bounds]).to eq([1, 2.5, 3])
    end

    context "with a variable" do
      let!(:y) { tf.identity(tf.variable(tf.ones([2])) * 2, name: "y") }
      let!(:initializer) { tf.global_variables_initializer }

      it "keeps it and its initializer" do
        graph = parse(text)
        evaluate(graph[initializer.name])

        expect(evaluate(graph["y"])).to eq([2.0, 2.0])
      end

      it "writes valid text" do
        expect(TensorStreamRs::GraphDef.parse(text)[:node].size).to eq(tf.get_default_graph.nodes.size)
      end
    end
  end

  describe "a damaged file" do
    def raise_format_error(message) = raise_error(TensorStreamRs::FormatError, message)

    {
      "is cut short" => ["node {", /expected a field on line 1/],
      "closes nothing" => ["}", /expected a field on line 1/],
      "is not a graph" => ["nonsense", /expected a string on line 1/],
      "has an empty node" => ["node {\n}", /no name or no op/]
    }.each do |fault, (text, error)|
      it "is refused if it #{fault}" do
        expect { parse(text) }.to raise_format_error(error)
      end
    end

    it "is refused if a constant has too few bytes" do
      text = const("a", "DT_INT32", [3], 'tensor_content: "abcd"')

      expect { parse(text) }.to raise_format_error(/takes 12 bytes, not 4/)
    end

    it "is refused if an item is not a number" do
      expect { parse(const("a", "DT_INT32", [], "int_val: x")) }.to raise_format_error(/expected an integer/)
    end

    it "is refused if a constant is too large to hold" do
      expect { value_of("a", const("a", "DT_FLOAT", [2**40])) }.to raise_error(TensorStreamRs::LimitError)
    end
  end
end
