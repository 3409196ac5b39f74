# frozen_string_literal: true

require "stringio"
require_relative "recordings"

RSpec.describe "a float16 model" do
  include_context "with recorded models"

  # About two units in float16's last place.
  let(:tolerance) { 2e-3 }

  {
    "converted" => "a converted language model whose norm squares hundreds",
    "rms_norm" => "a square beyond 65,504 between two casts",
    "float32_op_in_norm" => "a norm with one op kept in float32",
    "tiny_squares" => "squares that are below float16's smallest number",
    "moved_squares" => "a transpose between a square and its root",
    "positions" => "integers that float16 cannot hold, cast for arithmetic",
    "subgraphs" => "squares inside a loop and a branch",
    "statistics" => "float16 statistics beside a float32 batch",
    "mixed_outputs" => "an op with outputs of two types"
  }.each do |file, description|
    context "with #{description}" do
      let(:name) { "float16/#{file}" }

      it "gives ONNX Runtime's answers" do
        expect_answers(predicted(name), name, tolerance:)
      end

      it "gives them in a graph with :ruby numerics", numerics: :ruby do
        expect_answers(imported(name), name, tolerance:, types: false)
      end

      it "gives them with trainable weights", numerics: :tensorflow do
        expect_answers(imported(name, trainable: true), name, tolerance:)
      end

      it "gives them once it is exported again" do
        expect_answers(exported_again(name), name, tolerance:)
      end
    end
  end

  {
    "own_casts" => "at its own casts, when they are cast back, gathered from or constant",
    "loop_state" => "a loop's state in each iteration",
    "overflow" => "an output, without spoiling what else reads that value"
  }.each do |file, description|
    it "rounds #{description}" do
      expect_answers(predicted("float16/#{file}"), "float16/#{file}", tolerance: 0)
    end
  end

  describe "with a GELU written out" do
    let(:onnx) { TensorStreamRs::Exchange::Onnx }

    def kernels(dtype, root)
      steps = [%w[Div x root], %w[Erf Div], %w[Add Erf one], %w[Mul x Add], %w[Mul Mul half]]
      outputs = %w[Div Erf Add Mul y]
      numbers = {"root" => root, "one" => 1, "half" => 0.5}
      graph = {
        name: "gelu",
        node: steps.zip(outputs).map { |(op_type, *input), output| {op_type:, input:, output: [output]} },
        initializer: numbers.map { |name, n| onnx::Messages.tensor(TensorStreamRs::Tensor.new(n, dtype:), name) },
        input: [onnx::Messages.port("x", dtype, [2])],
        output: [onnx::Messages.port("y", dtype, [2])]
      }
      bytes = onnx::SCHEMA.dump({ir_version: 8, opset_import: [{version: 18}], graph:})
      model = TensorStreamRs::Model.load(StringIO.new(bytes))
      TensorStreamRs.profile { model.predict({x: [1, -1]}) }.rows.map { |row| row.step.kernel }
    end

    it "fuses it, though float16 holds the root of 2 as 1.4140625" do
      expect(kernels(:float16, 1.4140625)).to include(/gelu/)
    end

    it "does not fuse the next number, nor that one in float32" do
      expect(kernels(:float16, 1.4150390625)).to include(/erf/)
      expect(kernels(:float32, 1.4140625)).to include(/erf/)
    end
  end

  it "gives an inner value in its declared type" do
    model = load("float16/rms_norm")

    results = model.predict({x: [[300, 1, 2, 3]]}, output_names: %w[squares root], as: :tensor)

    expect(results["squares"]).to eq(TensorStreamRs::Tensor.new([[Float::INFINITY, 1, 4, 9]], dtype: :float16))
    expect(results["root"]).to eq(TensorStreamRs::Tensor.new([[150]], dtype: :float16))
  end

  it "learns from updates that float16 would round away", numerics: :tensorflow do
    y = TensorStreamRs.import_onnx(model_path("float16/converted"), inputs: {x: [[1]]}, trainable: true)["y"]
    bias = tf.trainable_variables.find { |variable| variable.name == "head.bias" }
    step = TensorStream::Train::GradientDescentOptimizer.new(1e-6).minimize(tf.reduce_sum(y), var_list: [bias])
    session = started
    before = session.run(bias)

    100.times { session.run(step) }

    expect(session.run(bias)).to be_values(before.map { |weight| weight - 1e-4 }, absolute: 2e-6)
  end
end
