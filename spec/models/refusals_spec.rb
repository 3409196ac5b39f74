# frozen_string_literal: true

RSpec.describe "a model file that cannot be used" do
  include_context "with files"

  let(:schema) { TensorStreamRs::Exchange::Onnx::SCHEMA }

  def load(source) = TensorStreamRs::Model.load(source)

  def raise_format_error(message) = raise_error(TensorStreamRs::FormatError, message)

  # The schema reads a list of numbers as a Tensor, but writes it from an Array.
  def writable(part)
    case part
    when Hash then part.to_h { |key, value| [key, (key == :raw_data) ? value : writable(value)] }
    when Array, TensorStreamRs::Tensor then part.to_a.map { |item| writable(item) }
    else part
    end
  end

  # The path of a copy of a fixture, after the block has changed its message.
  def changed(name)
    model = schema.read(fixture("models/#{name}.onnx"))
    yield model
    scratch("#{File.basename(name)}.onnx", schema.dump(writable(model)))
  end

  describe "because it needs what we lack" do
    let(:path) { fixture("models/lacking.onnx") }

    it "gets one error that names the file and all of that" do
      everything = a_string_including(
        "lacking.onnx",
        "the op Det",
        "the op MaxRoiPool",
        "Relu with the attribute slope",
        "the type complex64",
        'ScatterElements with reduction = "mul"'
      )

      expect { load(path) }.to raise_format_error(everything)
    end

    it "leaves no variables behind" do
      expect { TensorStreamRs.import_onnx(path, trainable: true) }.to raise_format_error(/Det/)
      expect(TensorStream.get_default_graph.nodes).to be_empty
    end

    [6, 30].each do |version|
      it "is refused for opset #{version}" do
        other_opset = changed("text") { |model| model[:opset_import][0][:version] = version }

        expect { load(other_opset) }.to raise_format_error(/opset #{version}, but only 7 to 29/)
      end
    end
  end

  describe "because it needs a form of a fused op that we lack" do
    # A copy of a fixture whose first node has another integer attribute.
    def with_attribute(file, name, value)
      changed(file) do |model|
        attributes = (model[:graph][:node][0][:attribute] ||= [])
        attributes.reject! { |attribute| attribute[:name] == name }
        attributes << {name:, type: 2, i: value}
      end
    end

    [
      ["narrow/n_bits_4", "bits", 3],
      ["narrow/n_bits_4", "block_size", 0],
      ["narrow/n_bits_4", "weight_prepacked", 1],
      ["microsoft/attention", "do_rotary", 1],
      ["microsoft/attention", "past_present_share_buffer", 1],
      ["microsoft/group_token", "sliding_window_cache", 2],
      ["microsoft/rotary", "is_packed_batching", 1]
    ].each do |file, name, value|
      it "is refused for #{name} = #{value}" do
        expect { load(with_attribute(file, name, value)) }.to raise_format_error(/with #{name} = #{value}/)
      end
    end

    it "is refused for a K that its input does not have" do
      expect { load(with_attribute("narrow/n_bits_4", "K", 30)) }.to raise_format_error(/does not have K = 30 columns/)
    end

    it "is refused for an N that its weights do not have" do
      expect { load(with_attribute("narrow/n_bits_4", "N", 4)) }.to raise_format_error(/do not suit its attributes/)
    end
  end

  describe "because it is another kind of file" do
    {
      "an empty file" => ["", /empty/],
      "a Git LFS pointer" => ["version https://git-lfs.github.com/spec/v1", /Git LFS/],
      "a Keras file" => ["\x89HDF\r\n", /HDF5/],
      "a graph in invalid text" => ["node { name: }", /a string on line 1/],
      "a web page" => ["<html>", /damaged/]
    }.each do |kind, (bytes, message)|
      it "is told from #{kind}" do
        expect { load(scratch("model", bytes.b)) }.to raise_format_error(message)
      end
    end

    it "is told from PyTorch's weights" do
      expect { load(fixture("tensors/types.pt")) }.to raise_format_error(/load_tensors/)
    end

    it "is told from a folder" do
      expect { load(folder) }.to raise_format_error(/not a regular file/)
    end

    it "is told from a missing file" do
      expect { load(scratch("absent")) }.to raise_error(Errno::ENOENT)
    end
  end

  describe "because of its external data" do
    let(:data_file) { fixture("models/external.data") }

    # The model, with one entry changed of those that say where its first external tensor is.
    def with_place(key, value)
      FileUtils.cp(data_file, folder)
      changed("external") do |model|
        entries = model[:graph][:initializer].filter_map { |tensor| tensor[:external_data] }.first
        entries.find { |entry| entry[:key] == key }[:value] = value
      end
    end

    it "cannot reach the folder above" do
      expect { load(with_place("location", "../external.data")) }.to raise_format_error(/outside its folder/)
    end

    it "cannot name an absolute path" do
      expect { load(with_place("location", data_file)) }.to raise_format_error(/outside its folder/)
    end

    it "cannot follow a link out of its folder" do
      File.symlink(data_file, scratch("link"))

      expect { load(with_place("location", "link")) }.to raise_format_error(/outside its folder/)
    end

    it "cannot read beyond the data's end" do
      expect { load(with_place("offset", "1000000")) }.to raise_format_error(/cut short/)
    end

    it "cannot give a length that is not the tensor's" do
      expect { load(with_place("length", "4")) }.to raise_format_error(/cannot be at/)
    end

    it "cannot be loaded from an IO" do
      io = StringIO.new(File.binread(fixture("models/external.onnx")))

      expect { load(io) }.to raise_format_error(/from a path/)
    end
  end

  describe "because it is damaged" do
    it "is refused if a tensor does not fill its shape" do
      path = changed("text") { |model| model[:graph][:initializer][0][:dims] = [2**40] }

      expect { load(path) }.to raise_format_error(/takes \d+ bytes/)
    end

    it "is refused if it has a cycle" do
      path = changed("text") { |model| model[:graph][:node][0][:input] = ["y"] }

      expect { load(path) }.to raise_format_error(/nothing computes/)
    end

    it "is refused if a function calls itself" do
      path = changed("control") do |model|
        model[:functions][0][:node][1].merge!(op_type: "Scale", domain: "local", input: ["value"])
      end

      expect { load(path) }.to raise_error(TensorStreamRs::LimitError, /nested/)
    end

    # Now and then it is cut short, and then up to three bytes are changed.
    def damaged(whole, random)
      bytes = random.rand(8).zero? ? whole[0, random.rand(whole.size)] : whole.dup
      return bytes if bytes.empty?

      random.rand(1..3).times do
        bytes.setbyte(random.rand(bytes.size), [0, 1, 0x7f, 0xff, random.rand(256)].sample(random:))
      end
      bytes
    end

    # Any other error fails the example.
    def outcome_of_loading(bytes)
      load(StringIO.new(bytes))
      :loaded
    rescue TensorStreamRs::FormatError
      :refused
    rescue TensorStreamRs::LimitError
      :too_large
    end

    %w[
      models/vision.onnx models/text_dynamo.onnx models/recurrent.onnx models/control.onnx models/quantized.onnx
      graphs/corners.pb graphs/corners.pbtxt
    ].each do |name|
      # FUZZ_ROUNDS makes it run for longer.
      it "raises only FormatError or LimitError, however #{name} is damaged" do
        random = Random.new(18)
        whole = File.binread(fixture(name))
        rounds = Integer(ENV.fetch("FUZZ_ROUNDS", 40))

        outcomes = Array.new(rounds) { outcome_of_loading(damaged(whole, random)) }

        expect(outcomes).to include(:refused)
      end
    end
  end
end
