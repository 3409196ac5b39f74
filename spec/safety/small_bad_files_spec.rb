# frozen_string_literal: true

# Each of these would take minutes or gigabytes. A cap on the address space, or the deadline, fails the example if it does.
RSpec.describe "A small input that stands for a huge one" do
  include_context "with files"
  include_context "with hazards"

  def capped
    in_child do
      Process.setrlimit(:AS, File.read("/proc/self/status")[/VmSize:\s*(\d+)/, 1].to_i * 1024 + (400 << 20)) if File.exist?("/proc/self/status")
      yield
    rescue TensorStreamRs::FormatError, TensorStreamRs::LimitError => error
      "#{error.class.name[/\w+\z/]}: #{error.message}"
    end
  end

  def pbtxt(items, *sizes)
    dims = sizes.map { |size| "dim {\nsize: #{size}\n}\n" }.join
    values = items.map { |item| "float_val: #{item}\n" }.join
    %(node {\nname: "c"\nop: "Const"\nattr {\nkey: "value"\nvalue {\ntensor {\ndtype: DT_FLOAT\ntensor_shape {\n#{dims}}\n#{values}}\n}\n}\n}\n)
  end

  def graph_from(text) = TensorStream::Graph.parse_from_string(text)

  def model_from(text) = TensorStreamRs::Model.load(scratch("graph.pbtxt", %(#{text}node {\nname: "y"\nop: "Neg"\ninput: "c"\n}\n)))

  def restore(text)
    ts.variable([1.0, 2.0], name: "a")
    TensorStream::Train::Saver.new.restore(session, scratch("model-.ckpt", text))
  end

  def checkpoint(dtype, piece, times)
    stream = Zlib::Deflate.new
    # After a full flush a piece stands alone, so it can be repeated without deflating it again.
    first, repeated = Array.new(2) { stream.deflate(piece, Zlib::FULL_FLUSH) }
    adler = (0..times).reduce(1) { |sum, _| Zlib.adler32_combine(sum, Zlib.adler32(piece), piece.size) }
    data = first + repeated * times + stream.finish[...-4] + [adler].pack("N")
    {"variables" => {"a" => {"shape" => [2], "dtype" => dtype, "data" => [data].pack("m0")}}}.to_yaml
  end

  it "costs nothing as a constant with one item" do
    expect(capped { [[], [1.5]].map { |items| graph_from(pbtxt(items, 2**14, 2**14))["c"].shape.shape } }).to all(eq([2**14, 2**14]))
    expect(capped { [[], [1.5]].map { |items| model_from(pbtxt(items, 2**14, 2**14)).outputs.size } }).to eq([1, 1])
    expect(capped { [0.0, [7], true, "a"].map { |value| ts.constant(value, shape: [100_000, 100_000]).shape.shape } }).to all(eq([100_000, 100_000]))
  end

  it "is refused when such a constant is needed and does not fit" do
    TensorStreamRs.memory_limit = 1 << 28
    expect(capped { session.run(ts.reduce_sum(ts.constant(0.0, shape: [100_000, 100_000]))) }).to start_with("LimitError")
    expect(capped { ts.constant([1, 2], shape: [100_000, 100_000]) }).to start_with("LimitError")
    ts.constant(0.0, shape: [100_000, 100_000])
    path = scratch("checkpoint")
    expect(capped { TensorStream::Train::Saver.new.save(session, path) }).to start_with("LimitError")
  end

  it "costs nothing as a constant with very many empty rows" do
    expect(capped { ts.constant(0.0, shape: [100_000, 100_000, 0]).shape.shape }).to eq([100_000, 100_000, 0])
  end

  describe "as an ONNX model" do
    # The shape of its output.
    def imported(nodes, **weights)
      messages = TensorStreamRs::Exchange::Onnx::Messages
      graph = {
        node: nodes.map { |op, inputs, output, attributes| messages.node(op, inputs, [output], attributes || {}) },
        initializer: weights.map { |name, tensor| messages.tensor(tensor, name.to_s) }, output: [messages.port("y", :float32, nil)]
      }
      pieces = TensorStreamRs::Exchange::Onnx::SCHEMA.encode({ir_version: 8, opset_import: [{domain: "", version: 18}], graph:})
      path = scratch("small.onnx", pieces.map { |piece| piece.is_a?(String) ? piece.b : piece.to_binary }.join)
      capped { TensorStreamRs::Model.load(path).outputs.first[:shape] }
    end

    def tensor(...) = TensorStreamRs::Tensor.new(...)

    it "is not folded where constants double again and again" do
      nodes = Array.new(30) { |level| ["Concat", ["x#{level}"] * 2, (level == 29) ? "y" : "x#{level + 1}", {axis: 0}] }
      expect(imported(nodes, x0: tensor([1.0]))).to eq([2**30])
    end

    it "is not folded where a range of floats is long" do
      expect(imported([["Range", %w[first limit step], "y"]], first: tensor(0.0), limit: tensor(2.0**30), step: tensor(1.0))).to eq([nil])
    end

    it "is refused where a sequence is long" do
      nodes = [["SplitToSequence", ["x"], "parts"], ["ConcatFromSequence", ["parts"], "y", {axis: 0}]]
      expect(imported(nodes, x: tensor(shape: [2**28, 0]))).to match(/LimitError.*too many/)
    end
  end

  it "is refused as a constant in a file whose last item repeats beyond reason" do
    %i[graph_from model_from].each { |reader| expect(capped { send(reader, pbtxt([1, 2], 2**28)) }).to match(/LimitError.*lists only 2 items/) }
  end

  it "still has its values where it is merely large" do
    constants = [ts.constant(0.1, shape: [300, 300]), ts.constant([1, 2], shape: [300, 300]), ts.constant(2.9, shape: [300, 300], dtype: :int32)]
    expect(constants.map(&:data_type)).to eq(%i[float32 int32 int32])
    %i[ruby_evaluator rust_evaluator].each do |evaluator|
      corners = constants.map { |constant| ts.session(evaluator).run(constant).flatten.values_at(0, 1, -1) }
      expect(corners).to eql([[0.1] * 3, [1, 2, 2], [2] * 3])
    end
    expect(session.run(graph_from(pbtxt([1, 2], 300, 300))["c"]).flatten.tally).to eq(1.0 => 1, 2.0 => 89_999)
  end

  laughs = (1..9).map { |level| "- &a#{level} [#{(["*a#{level - 1}"] * 9).join(",")}]\n" }.unshift("- &a0 1\n").join
  {
    "aliases that multiply" => [laughs, /LimitError.*aliases/], "an alias of itself" => ["&a [*a]", /FormatError.*contains it/],
    "lists 10,000 deep" => ["[" * 10_000 + "]" * 10_000, /LimitError.*100 deep/], "maps 10,000 deep" => ["{a: " * 10_000 + "}" * 10_000, /LimitError.*100 deep/],
    "aliases 10,000 deep" => [(1..10_000).map { |level| "- &a#{level} [*a#{level - 1}]\n" }.unshift("- &a0 []\n").join, /LimitError.*100 deep/]
  }.each do |kind, (text, refusal)|
    it "is refused as YAML with #{kind}" do
      expect(capped { TensorStream::YamlLoader.new.load_from_string(text) }).to match(refusal)
      expect(capped { restore(text) }).to match(refusal)
      expect(capped { TensorStream::Packer.unpack(text, :string) }).to match(refusal)
    end
  end

  it "is not confused with a matrix whose rows are aliases" do
    text = [{op: "const", name: "rows", data_type: :float32, inputs: [], attrs: {value: [[0.5] * 1000] * 1000}}].to_yaml
    expect(text.size).to be < 30_000
    expect(TensorStream::YamlLoader.new(TensorStream::Graph.new).load_from_string(text)["rows"].shape.shape).to eq([1000, 1000])
  end

  it "is refused as a pbtxt file 10,000 deep" do
    text = %(node {\nname: "c"\nop: "Const"\nattr {\nkey: "value"\nvalue {\n#{"list {\n" * 10_000}#{"}\n" * 10_003})
    readers = [method(:graph_from), method(:model_from), TensorStream::Protobuf.new.method(:load_from_string)]
    readers.each { |reader| expect(capped { reader.call(text) }).to match(/LimitError.*100 deep/) }
  end

  it "is refused as a checkpoint that inflates beyond its shape" do
    expect(capped { restore(checkpoint("float32", "\0" * 1_000_000, 500)) }).to match(/FormatError.*more data than its shape/)
    expect(capped { restore(checkpoint("string", "a" * 1_000_000, 500)) }).to match(/LimitError.*inflate/)
    expect(capped { restore(checkpoint("string", "- a\n" * 250_000, 30)) }).to match(/FormatError.*more entries/)
  end
end
