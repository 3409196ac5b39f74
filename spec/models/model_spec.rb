# frozen_string_literal: true

require "open3"
require "pathname"
require_relative "recordings"

RSpec.describe TensorStreamRs::Model do
  include_context "with recorded models"

  # @param recording [String] the fixture with a run's inputs and outputs, without its ending
  def expect_recorded_answers(model, recording)
    recorded = TensorStreamRs.load_tensors(fixture("#{recording}.npz"))
    input_names = model.inputs.map { |input| input[:name] }
    results = model.predict(recorded.slice(*input_names), as: :tensor)
    # tf2onnx keeps TensorFlow's suffix.
    results = results.transform_keys { |name| name.delete_suffix(":0") }

    expect_tensors(results, recorded.except(*input_names), rtol: 1e-5, atol: 1e-5)
  end

  describe "its answers" do
    %w[vision text text_dynamo recurrent quantized external control lengths].each do |name|
      it "are ONNX Runtime's for #{name}.onnx" do
        expect_recorded_answers(load(name), "models/#{name}")
      end
    end

    %w[cnn.pb cnn.onnx corners.pb corners.pbtxt].each do |file|
      it "are TensorFlow's for #{file}" do
        model = described_class.load(fixture("graphs/#{file}"))

        expect_recorded_answers(model, "graphs/#{File.basename(file, ".*")}")
      end
    end

    it "have TensorFlow's numerics, whatever the process has", numerics: :ruby do
      results = load("control").predict({x: [[0.1, 0]], count: 0})

      expect(results["doubled"]).to eq([[0.10000000149011612, 0.0]])
    end
  end

  describe ".load" do
    let(:graph_text) { File.binread(fixture("graphs/corners.pbtxt")) }

    it "reads text with a byte order mark, a comment and Windows line endings" do
      text = "\xEF\xBB\xBF# A comment\r\n".b + graph_text.gsub("\n", "\r\n")

      expect_recorded_answers(described_class.load(scratch("graph.txt", text)), "graphs/corners")
    end

    it "reads text that is all on one line" do
      text = graph_text.gsub(/\n */, " ")

      expect_recorded_answers(described_class.load(scratch("graph.txt", text)), "graphs/corners")
    end

    it "takes a Pathname, and finds the weights beside it" do
      expect_recorded_answers(described_class.load(Pathname(model_path("external"))), "models/external")
    end

    it "takes a File, and finds the weights beside it" do
      model = File.open(model_path("external")) { |file| described_class.load(file) }

      expect_recorded_answers(model, "models/external")
    end

    it "takes any IO" do
      io = StringIO.new(File.binread(model_path("vision")))

      expect_recorded_answers(described_class.load(io), "models/vision")
    end

    it "leaves the default graph alone" do
      load("control").predict({x: [[1, 2]], count: 1}, output_names: ["last"])

      expect(tf.get_default_graph.nodes).to be_empty
    end
  end

  describe "its description" do
    let(:model) { load("text") }

    it "has the inputs, with their symbolic lengths" do
      expect(model.inputs).to eq([{name: "x", type: :int64, shape: %w[batch tokens]}])
    end

    it "has the outputs" do
      expect(model.outputs).to match([{name: "y", type: :float32, shape: [anything, anything, 3]}])
    end

    it "has the file's metadata" do
      expect(model.metadata).to eq("author" => "test")
    end

    it "is what inspect shows" do
      expect(model.inspect).to start_with('#<TensorStreamRs::Model (x: int64["batch", "tokens"]) -> (y: float32')
    end
  end

  describe "#predict" do
    let(:model) { load("text") }

    it "takes Arrays, and gives any inner value" do
      results = load("control").predict({x: [[1, 2]], count: 1}, output_names: [:doubled, "last", "many"])

      expect(results).to eq("doubled" => [[2.0, 4.0]], "last" => [1.0, 2.0], "many" => false)
    end

    it "refuses an input that the model does not have" do
      expect { model.predict({ids: [[1]]}) }.to raise_value_error(/no input named ids; it takes x/)
    end

    it "refuses to run without an input" do
      expect { model.predict({}) }.to raise_value_error(/"x".*needs a value/)
    end

    it "refuses inputs that have no names" do
      expect { model.predict([[1]]) }.to raise_value_error(/Hash/)
    end

    it "refuses an input of another rank" do
      expect { model.predict({x: [1]}) }.to raise_value_error(/shape \[nil, nil\], not \[1\]/)
    end

    it "refuses an output that the model does not have" do
      expect { model.predict({x: [[1]]}, output_names: ["z"]) }.to raise_value_error(/no value named "z"/)
    end

    it "refuses a token that is beyond the vocabulary" do
      expect { model.predict({x: [[11]]}) }.to raise_execution_error(/11/)
    end
  end

  describe "when it is shared" do
    let(:model) { load("text") }
    let(:lengths) { (1..8).to_a }
    let!(:expected) { lengths.map { |length| answer(load("text"), length) } }

    def answer(model, length) = model.predict({x: [(0...length).to_a]})["y"]

    it "serves threads" do
      shared = model
      threads = lengths.map { |length| Thread.new { answer(shared, length) } }

      expect(threads.map(&:value)).to eq(expected)
    end

    it "serves a worker that is forked after it has run" do
      lengths.each { |length| answer(model, length) }
      worker = fork { exit!(lengths.map { |length| answer(model, length) } == expected) }

      expect(Process.wait2(worker).last).to be_success
    end
  end

  describe "its kernels" do
    def kernels(name)
      model = load(name)
      profile = TensorStreamRs.profile { model.predict(recording(name).slice("x")) }
      profile.rows.map { |row| row.step.kernel }
    end

    it "are fused for a transformer" do
      expect(kernels("text")).to include("layer_norm", /gelu/, "attention")
    end

    it "do not transpose between an image model's layers" do
      # One is of the input, and two are around the reshapes that the group norm is written with.
      expect(kernels("vision").count("transpose")).to be <= 3
    end
  end

  it "loads no importer until it is used" do
    script = <<~RUBY
      require "tensor_stream_rs"
      TensorStream.constant(1).eval
      print $LOADED_FEATURES.grep(%r{tensor_stream_rs/exchange/}).size
    RUBY
    output, _status = Open3.capture2(RbConfig.ruby, "-I#{File.expand_path("../../lib", __dir__)}", "-e", script)

    expect(output).to eq("0")
  end

  it "loads only the families of rules that a model uses" do
    script = <<~RUBY
      require "tensor_stream_rs"
      TensorStreamRs::Model.load($stdin.binmode)
      puts $LOADED_FEATURES.grep(%r{exchange/onnx/ops/}).map { |file| File.basename(file, ".rb") }
    RUBY
    messages = TensorStreamRs::Exchange::Onnx::Messages
    graph = {
      input: [messages.port("x", :float32, [1])],
      node: [messages.node("Relu", ["x"], ["y"], {})],
      output: [messages.port("y", :float32, [1])]
    }
    file = TensorStreamRs::Exchange::Onnx::SCHEMA.dump({ir_version: 8, opset_import: [{version: 17}], graph:})
    library = File.expand_path("../../lib", __dir__)
    output, _status = Open3.capture2(RbConfig.ruby, "-I#{library}", "-e", script, stdin_data: file, binmode: true)

    expect(output.split).to include("activations")
    expect(output.split).not_to include("recurrent")
  end

  it "knows which family to load for each ONNX op" do
    exchange = TensorStreamRs::Exchange
    exchange.require_files("importing", "onnx/ops/*")
    rules = exchange::Importer::RULES.reject { |op, _| op.start_with?("tensorflow.") }
    families = rules.transform_values { |rule| rule.family.name.split("::").last.to_sym }

    expect(exchange::Onnx::Families::BY_OP).to eq(families)
  end

  it "has each op that it imports in the manual's list" do
    manual = File.read(File.expand_path("../../docs/models.md", __dir__), encoding: "UTF-8")
    listed = manual[/^## Supported ops$(.*?)(?=^## |\z)/m, 1].scan(/\w+/)
    TensorStreamRs::Exchange.require_files("frozen_graphs", "onnx/ops/*") # The rules are loaded on first use.
    without_domains = TensorStreamRs::Exchange::Importer::RULES.keys.map { |op| op.split(".").last }

    expect(without_domains - listed).to be_empty
  end
end
