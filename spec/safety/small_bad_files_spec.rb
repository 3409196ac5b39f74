# frozen_string_literal: true

# Each of these would take minutes or gigabytes. If it does, a cap on the address space or the deadline fails it.
RSpec.describe "A small input that stands for a huge one" do
  include Graphs

  include_context "with files"
  include_context "with hazards"

  # The block's value in a child process that may grow by 400 MB. A refusal is raised again here.
  def with_capped_memory
    outcome = in_child do
      cap_address_space(400 << 20)
      {value: yield}
    rescue TensorStreamRs::FormatError, TensorStreamRs::LimitError => error
      {error: error.class, message: error.message}
    end
    raise outcome[:error], outcome[:message] if outcome[:error]

    outcome[:value]
  end

  def cap_address_space(extra_bytes)
    return unless File.exist?("/proc/self/status")

    kilobytes = Integer(File.read("/proc/self/status")[/VmSize:\s*(\d+)/, 1])
    Process.setrlimit(:AS, kilobytes * 1024 + extra_bytes)
  end

  def raise_limit_error(message = nil) = raise_error(TensorStreamRs::LimitError, message)

  def raise_format_error(message) = raise_error(TensorStreamRs::FormatError, message)

  # A graph in TensorFlow's text format, of one constant named "c".
  def constant_pbtxt(value)
    <<~PBTXT
      node {
      name: "c"
      op: "Const"
      attr {
      key: "value"
      value {
      #{value}
      }
      }
      }
    PBTXT
  end

  def floats_pbtxt(items, shape:)
    dims = shape.map { |size| "dim {\nsize: #{size}\n}\n" }.join
    values = items.map { |item| "float_val: #{item}\n" }.join
    constant_pbtxt("tensor {\ndtype: DT_FLOAT\ntensor_shape {\n#{dims}}\n#{values}}")
  end

  def parse_graph(text) = TensorStream::Graph.parse_from_string(text)

  def load_model(text)
    output = %(node {\nname: "y"\nop: "Neg"\ninput: "c"\n}\n)
    TensorStreamRs::Model.load(scratch("graph.pbtxt", text + output))
  end

  def restore(text)
    tf.variable([1.0, 2.0], name: "a")
    TensorStream::Train::Saver.new.restore(session, scratch("model-.ckpt", text))
  end

  describe "as a constant" do
    let(:huge) { [100_000, 100_000] }

    [0.0, [7], true, "a"].each do |value|
      it "costs nothing if it is filled with #{value.inspect}" do
        expect(with_capped_memory { c(value, shape: huge).shape.shape }).to eq(huge)
      end
    end

    it "costs nothing with very many empty rows" do
      expect(with_capped_memory { c(0.0, shape: [*huge, 0]).shape.shape }).to eq([100_000, 100_000, 0])
    end

    context "when it does not fit in memory" do
      before { TensorStreamRs.memory_limit = 1 << 28 }

      it "is refused when a run needs it" do
        expect { with_capped_memory { session.run(tf.reduce_sum(c(0.0, shape: huge))) } }.to raise_limit_error
      end

      it "is refused at once if it has several items" do
        expect { with_capped_memory { c([1, 2], shape: huge) } }.to raise_limit_error
      end

      it "is refused when its graph is saved" do
        c(0.0, shape: huge)
        path = scratch("checkpoint")

        expect { with_capped_memory { TensorStream::Train::Saver.new.save(session, path) } }.to raise_limit_error
      end
    end

    %i[ruby_evaluator rust_evaluator].each do |evaluator|
      context "when it is merely large, on the #{evaluator}" do
        let(:session) { tf.session(evaluator) }

        def first_two_and_last(constant) = session.run(constant).flatten.values_at(0, 1, -1)

        it "repeats one value" do
          constant = c(0.1, shape: [300, 300])

          expect(constant.data_type).to eq(:float32)
          expect(first_two_and_last(constant)).to eql([0.1, 0.1, 0.1])
        end

        it "repeats the last of several" do
          constant = c([1, 2], shape: [300, 300])

          expect(constant.data_type).to eq(:int32)
          expect(first_two_and_last(constant)).to eql([1, 2, 2])
        end

        it "converts the value to its type" do
          constant = c(2.9, shape: [300, 300], dtype: :int32)

          expect(constant.data_type).to eq(:int32)
          expect(first_two_and_last(constant)).to eql([2, 2, 2])
        end
      end
    end
  end

  describe "as a pbtxt file" do
    [[], [1.5]].each do |items|
      it "costs nothing if a constant lists only #{items}" do
        text = floats_pbtxt(items, shape: [2**14, 2**14])

        expect(with_capped_memory { parse_graph(text)["c"].shape.shape }).to eq([2**14, 2**14])
        expect(with_capped_memory { load_model(text).outputs.size }).to eq(1)
      end
    end

    it "repeats the last item of a constant that is merely large" do
      graph = parse_graph(floats_pbtxt([1, 2], shape: [300, 300]))

      expect(session.run(graph["c"]).flatten.tally).to eq(1.0 => 1, 2.0 => 89_999)
    end

    it "is refused if a constant's last item repeats beyond reason" do
      text = floats_pbtxt([1, 2], shape: [2**28])

      expect { with_capped_memory { parse_graph(text) } }.to raise_limit_error(/lists only 2 items/)
      expect { with_capped_memory { load_model(text) } }.to raise_limit_error(/lists only 2 items/)
    end

    it "is refused if it is 10,000 deep" do
      text = constant_pbtxt("list {\n" * 10_000 + "}\n" * 10_000)

      expect { with_capped_memory { parse_graph(text) } }.to raise_limit_error(/100 deep/)
      expect { with_capped_memory { load_model(text) } }.to raise_limit_error(/100 deep/)
      expect { with_capped_memory { TensorStream::Protobuf.new.load_from_string(text) } }
        .to raise_limit_error(/100 deep/)
    end
  end

  describe "as an ONNX model" do
    let(:onnx) { TensorStreamRs::Exchange::Onnx }

    def tensor(...) = TensorStreamRs::Tensor.new(...)

    def node(op_type, inputs, output, **attributes)
      onnx::Messages.node(op_type, inputs, [output], attributes)
    end

    # Writes a model whose output is named "y", loads it, and returns that output's shape.
    def imported_shape(nodes, **weights)
      graph = {
        node: nodes,
        initializer: weights.map { |name, tensor| onnx::Messages.tensor(tensor, name.to_s) },
        output: [onnx::Messages.port("y", :float32, nil)]
      }
      pieces = onnx::SCHEMA.encode({ir_version: 8, opset_import: [{domain: "", version: 18}], graph:})
      bytes = pieces.map { |piece| piece.is_a?(String) ? piece.b : piece.to_binary }.join
      path = scratch("small.onnx", bytes)
      with_capped_memory { TensorStreamRs::Model.load(path).outputs.first[:shape] }
    end

    it "is not folded where constants double again and again" do
      names = (0...30).map { |level| "x#{level}" } + ["y"]
      nodes = names.each_cons(2).map { |input, output| node("Concat", [input, input], output, axis: 0) }

      expect(imported_shape(nodes, x0: tensor([1.0]))).to eq([2**30])
    end

    it "is not folded where a range of floats is long" do
      nodes = [node("Range", %w[first limit step], "y")]

      expect(imported_shape(nodes, first: tensor(0.0), limit: tensor(2.0**30), step: tensor(1.0))).to eq([nil])
    end

    it "is refused where a sequence is long" do
      nodes = [node("SplitToSequence", ["x"], "parts"), node("ConcatFromSequence", ["parts"], "y", axis: 0)]

      expect { imported_shape(nodes, x: tensor(shape: [2**28, 0])) }.to raise_limit_error(/too many/)
    end
  end

  describe "as YAML" do
    def expect_every_reader_to_refuse(text, error, message)
      expect { with_capped_memory { TensorStream::YamlLoader.new.load_from_string(text) } }
        .to raise_error(error, message)
      expect { with_capped_memory { restore(text) } }.to raise_error(error, message)
      expect { with_capped_memory { TensorStream::Packer.unpack(text, :string) } }.to raise_error(error, message)
    end

    # A list in which each entry holds `width` aliases of the entry before it.
    def chain_of_aliases(first, depth:, width:)
      entries = (1..depth).map do |level|
        aliases = Array.new(width, "*a#{level - 1}")
        "- &a#{level} [#{aliases.join(",")}]\n"
      end
      "- &a0 #{first}\n#{entries.join}"
    end

    it "is refused with aliases that multiply" do
      text = chain_of_aliases("1", depth: 9, width: 9)

      expect_every_reader_to_refuse(text, TensorStreamRs::LimitError, /aliases/)
    end

    it "is refused with an alias of itself" do
      text = "&a [*a]"

      expect_every_reader_to_refuse(text, TensorStreamRs::FormatError, /contains it/)
    end

    it "is refused with lists 10,000 deep" do
      text = "[" * 10_000 + "]" * 10_000

      expect_every_reader_to_refuse(text, TensorStreamRs::LimitError, /100 deep/)
    end

    it "is refused with maps 10,000 deep" do
      text = "{a: " * 10_000 + "}" * 10_000

      expect_every_reader_to_refuse(text, TensorStreamRs::LimitError, /100 deep/)
    end

    it "is refused with aliases 10,000 deep" do
      text = chain_of_aliases("[]", depth: 10_000, width: 1)

      expect_every_reader_to_refuse(text, TensorStreamRs::LimitError, /100 deep/)
    end

    it "is not confused with a matrix whose rows are aliases" do
      rows = [[0.5] * 1000] * 1000
      text = [{op: "const", name: "rows", data_type: :float32, inputs: [], attrs: {value: rows}}].to_yaml
      graph = TensorStream::YamlLoader.new(TensorStream::Graph.new).load_from_string(text)

      expect(text.size).to be < 30_000
      expect(graph["rows"].shape.shape).to eq([1000, 1000])
    end
  end

  describe "as a checkpoint" do
    # It declares two elements, and its data inflate to `piece`, repeated `times` more.
    def inflating_checkpoint(dtype, piece, times:)
      stream = Zlib::Deflate.new
      # After a full flush a piece stands alone, so it can be repeated without deflating it again.
      first = stream.deflate(piece, Zlib::FULL_FLUSH)
      repeated = stream.deflate(piece, Zlib::FULL_FLUSH)
      ending = stream.finish[...-4]
      checksum = (0..times).reduce(1) { |sum, _| Zlib.adler32_combine(sum, Zlib.adler32(piece), piece.size) }
      data = first + repeated * times + ending + [checksum].pack("N")
      {"variables" => {"a" => {"shape" => [2], "dtype" => dtype, "data" => [data].pack("m0")}}}.to_yaml
    end

    it "is refused if its numbers inflate beyond its shape" do
      text = inflating_checkpoint("float32", "\0" * 1_000_000, times: 500)

      expect { with_capped_memory { restore(text) } }.to raise_format_error(/more data than its shape/)
    end

    it "is refused if one string inflates without end" do
      text = inflating_checkpoint("string", "a" * 1_000_000, times: 500)

      expect { with_capped_memory { restore(text) } }.to raise_limit_error(/inflate/)
    end

    it "is refused if it has more strings than its shape" do
      text = inflating_checkpoint("string", "- a\n" * 250_000, times: 30)

      expect { with_capped_memory { restore(text) } }.to raise_format_error(/more entries/)
    end
  end
end
