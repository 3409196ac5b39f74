# frozen_string_literal: true

RSpec.describe "a model file that cannot be used" do
  include_context "with files"

  def load(source) = TensorStreamRs::Model.load(source)

  def refusal(cause) = raise_error(TensorStreamRs::FormatError, cause)

  # With Arrays for lists of numbers, as the writer takes them.
  def plain(part)
    return part.to_h { |key, value| [key, (key == :raw_data) ? value : plain(value)] } if part.is_a?(Hash)

    part.respond_to?(:to_a) ? part.to_a.map { |item| plain(item) } : part
  end

  # A fixture, after the block has changed its message.
  def changed(name)
    schema = TensorStreamRs::Exchange::Onnx::SCHEMA
    model = schema.read(fixture("models/#{name}.onnx"))
    yield model
    scratch("#{name}.onnx", schema.encode(plain(model)).map { |piece| piece.is_a?(String) ? piece.b : piece.to_binary }.join)
  end

  def with_external(key, value)
    FileUtils.cp(fixture("models/external.data"), folder)
    changed("external") { |model| model[:graph][:initializer].filter_map { |tensor| tensor[:external_data] }.first.find { |entry| entry[:key] == key }[:value] = value }
  end

  it "names all that it lacks in one error" do
    expect { load(fixture("models/lacking.onnx")) }.to refusal(
      a_string_including("lacking.onnx", "the op Det", "Relu with the attribute slope", "the op NonMaxSuppression", "the type bfloat16", %(ScatterElements with reduction = "mul"))
    )
  end

  it "leaves no variables behind" do
    expect { TensorStreamRs.import_onnx(fixture("models/lacking.onnx"), trainable: true) }.to refusal(/Det/)
    expect(TensorStream.get_default_graph.nodes).to be_empty
  end

  it "is refused for an opset that we do not know" do
    [6, 30].each { |version| expect { load(changed("text") { |model| model[:opset_import][0][:version] = version }) }.to refusal(/opset #{version}, but only 7 to 29/) }
  end

  it "is told from other kinds of file" do
    {"" => /empty/, "version https://git-lfs.github.com/spec/v1" => /Git LFS/, "\x89HDF\r\n" => /HDF5/, "node { name: }" => /a string on line 1/, "<html>" => /damaged/}
      .each { |bytes, cause| expect { load(scratch("model", bytes.b)) }.to refusal(cause) }
    expect { load(fixture("tensors/types.pt")) }.to refusal(/load_tensors/)
    expect { load(folder) }.to refusal(/not a regular file/)
    expect { load(scratch("absent")) }.to raise_error(Errno::ENOENT)
  end

  it "cannot reach outside its folder, or beyond its data" do
    File.symlink(fixture("models/external.data"), scratch("link"))
    ["../external.data", fixture("models/external.data"), "link"].each { |name| expect { load(with_external("location", name)) }.to refusal(/outside its folder/) }
    expect { load(with_external("offset", "1000000")) }.to refusal(/cut short/)
    expect { load(with_external("length", "4")) }.to refusal(/cannot be at/)
    expect { load(StringIO.new(File.binread(fixture("models/external.onnx")))) }.to refusal(/from a path/)
  end

  it "is refused if a tensor does not fill its shape" do
    expect { load(changed("text") { |model| model[:graph][:initializer][0][:dims] = [2**40] }) }.to refusal(/takes \d+ bytes/)
  end

  it "is refused if it has a cycle, or a function that calls itself" do
    expect { load(changed("text") { |model| model[:graph][:node][0][:input] = ["y"] }) }.to refusal(/nothing computes/)
    recursive = changed("control") { |model| model[:functions][0][:node][1].merge!(op_type: "Scale", domain: "local", input: ["value"]) }
    expect { load(recursive) }.to raise_error(TensorStreamRs::LimitError, /nested/)
  end

  # FUZZ_ROUNDS makes it run for longer.
  %w[models/vision.onnx models/text_dynamo.onnx models/recurrent.onnx models/control.onnx models/quantized.onnx graphs/corners.pb graphs/corners.pbtxt].each do |name|
    it "is refused or loaded, however #{name} is damaged" do
      random, whole = Random.new(18), File.binread(fixture(name))
      outcomes = Array.new(Integer(ENV.fetch("FUZZ_ROUNDS", 40))) do
        bytes = random.rand(8).zero? ? whole[0, random.rand(whole.size)] : whole.dup
        random.rand(1..3).times { bytes.setbyte(random.rand(bytes.size), [0, 1, 0x7f, 0xff, random.rand(256)].sample(random:)) } unless bytes.empty?
        load(StringIO.new(bytes)).class
      rescue TensorStreamRs::FormatError, TensorStreamRs::LimitError => error
        error.class
      end
      expect(outcomes).to include(TensorStreamRs::FormatError)
    end
  end
end
