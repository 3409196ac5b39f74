# frozen_string_literal: true

require "open3"
require "pathname"

RSpec.describe TensorStreamRs::Model do
  include Graphs

  include_context "with files"

  def load(name) = described_class.load(fixture("models/#{name}.onnx"))

  def recorded(name) = TensorStreamRs.load_tensors(fixture("#{name}.npz"))

  def expect_answers(model, recorded, tolerance: 1e-5)
    names = model.inputs.map { |input| input[:name] }
    results = model.predict(recorded.slice(*names), as: :tensor).transform_keys { |name| name.delete_suffix(":0") }
    expect(results.keys).to match_array(recorded.keys - names)
    expect(results.reject { |name, ours| ours.dtype == recorded[name].dtype && ours.allclose?(recorded[name], rtol: tolerance, atol: tolerance) }).to eq({})
  end

  %w[vision text text_dynamo recurrent quantized external control lengths].each do |name|
    it("gives ONNX Runtime's answers for #{name}.onnx") { expect_answers(load(name), recorded("models/#{name}")) }
  end

  %w[cnn.pb cnn.onnx corners.pb corners.pbtxt].each do |name|
    it "gives TensorFlow's answers for #{name}" do
      expect_answers(described_class.load(fixture("graphs/#{name}")), recorded("graphs/#{name[/\w+/]}"))
    end
  end

  it "reads text with a byte order mark, comments, and any line endings" do
    text = File.binread(fixture("graphs/corners.pbtxt"))
    ["\xEF\xBB\xBF# A comment\r\n".b + text.gsub("\n", "\r\n"), text.gsub(/\n */, " ")].each do |variant|
      expect_answers(described_class.load(scratch("graph.txt", variant)), recorded("graphs/corners"))
    end
  end

  it "loads from a Pathname, a File or any IO" do
    expect_answers(described_class.load(Pathname(fixture("models/external.onnx"))), recorded("models/external"))
    File.open(fixture("models/external.onnx")) { |file| expect_answers(described_class.load(file), recorded("models/external")) }
    expect_answers(described_class.load(StringIO.new(File.binread(fixture("models/vision.onnx")))), recorded("models/vision"))
  end

  it "describes itself" do
    model = load("text")
    expect(model.inputs).to eq([{name: "x", type: :int64, shape: %w[batch tokens]}])
    expect(model.outputs).to match([{name: "y", type: :float32, shape: [anything, anything, 3]}])
    expect(model.metadata).to eq("author" => "test")
    expect(model.inspect).to start_with('#<TensorStreamRs::Model (x: int64["batch", "tokens"]) -> (y: float32')
  end

  it "takes Arrays, gives inner values, and leaves the default graph alone" do
    expect(load("control").predict({x: [[1, 2]], count: 1}, output_names: [:doubled, "last", "many"])).to eq("doubled" => [[2.0, 4.0]], "last" => [1.0, 2.0], "many" => false)
    expect(tf.get_default_graph.nodes).to be_empty
  end

  it "has TensorFlow's numerics, whatever the process has", numerics: :ruby do
    expect(load("control").predict({x: [[0.1, 0]], count: 0})["doubled"]).to eq([[0.10000000149011612, 0.0]])
  end

  it "refuses inputs that do not fit" do
    model = load("text")
    expect { model.predict({ids: [[1]]}) }.to raise_error(TensorStream::ValueError, /no input named ids; it takes x/)
    expect { model.predict({}) }.to raise_error(TensorStream::ValueError, /"x".*needs a value/)
    expect { model.predict([[1]]) }.to raise_error(TensorStream::ValueError, /Hash/)
    expect { model.predict({x: [1]}) }.to raise_error(TensorStream::ValueError, /shape \[nil, nil\], not \[1\]/)
    expect { model.predict({x: [[1]]}, output_names: ["z"]) }.to raise_error(TensorStream::ValueError, /no value named "z"/)
    expect { model.predict({x: [[11]]}) }.to raise_error(TensorStream::Evaluator::EvaluatorExcecutionException, /11/)
  end

  it "serves threads and forked workers" do
    model = load("text")
    answer = ->(length) { model.predict({x: [[*0...length]]})["y"] }
    expected = (1..8).map { |length| load("text").predict({x: [[*0...length]]})["y"] }
    expect((1..8).map { |length| Thread.new(length, &answer) }.map(&:value)).to eq(expected)
    expect(Process.wait2(fork { exit!((1..8).map(&answer) == expected) }).last).to be_success
  end

  it "runs a transformer on fused kernels, and an image model with no transposes between its layers" do
    kernels = %w[text vision].map do |name|
      model = load(name)
      TensorStreamRs.profile { model.predict(recorded("models/#{name}").slice("x")) }.rows.map { |row| row.step.kernel }
    end
    expect(kernels.first).to include("layer_norm", /gelu/, "attention")
    # Of the input, and around the reshapes that the group norm is written with.
    expect(kernels.last.count("transpose")).to be <= 3
  end

  it "costs nothing until it is used" do
    script = 'require "tensor_stream_rs"; TensorStream.constant(1).eval; print $LOADED_FEATURES.grep(/rs.exchange/).size'
    expect(Open3.capture2(RbConfig.ruby, "-I#{File.expand_path("../../lib", __dir__)}", "-e", script).first).to eq("0")
  end

  it "has its ops listed in the manual" do
    listed = File.read(File.expand_path("../../docs/models.md", __dir__), encoding: "UTF-8").scan(/\w+/)
    expect(TensorStreamRs::Exchange::Importer::RULES.keys.map { |op| op[/\w+\z/] } - listed).to eq([])
  end
end
