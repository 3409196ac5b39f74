# frozen_string_literal: true

require_relative "classic/one_node"
require_relative "recordings"

# spec/fixtures/make_valid.py wrote these models, and recorded ONNX Runtime's answers for several runs of each.
RSpec.describe "an unusual but valid model" do
  include_context "with recorded models"

  # The feeds and the answers of each run, in order.
  def runs(name, model)
    output_names = model.outputs.map { |output| output[:name] }
    later = Dir.glob(fixture("models/valid/#{name}.*.npz"))
    [fixture("models/valid/#{name}.npz"), *later].map do |path|
      recorded = TensorStreamRs.load_tensors(path)
      [recorded.except(*output_names), recorded.slice(*output_names)]
    end
  end

  def expect_all_runs(name, model)
    runs(name, model).each do |feeds, answers|
      expect_tensors(model.predict(feeds, as: :tensor), answers, rtol: 1e-4, atol: 1e-5)
    end
  end

  {
    "squeeze_conv" => "convolves after squeeze(dim) of a free axis",
    "squeeze_lstm" => "runs an LSTM after squeeze(dim) of a free axis",
    "squeeze_norm" => "normalises after squeeze(dim) of a free axis",
    "squeeze_linear" => "multiplies a batch of one that squeeze() made a vector",
    "squeeze_gemm" => "gives such a vector to Gemm, which takes it for a row",
    "squeeze_output" => "gives a scalar where the exporter saw a vector",
    "squeeze_batch_norm" => "has a batch norm after squeeze()",
    "squeeze_in_branch" => "needs a rank inside a branch",
    "rank_from_values" => "has a rank that depends on the values of feeds of one shape",
    "computed_filter" => "is fed filters of several lengths",
    "computed_position" => "is fed a position in a sequence",
    "input_with_default" => "has an input with a default",
    "inner_name_reused" => "names a value as one of its branches did",
    "unused_function" => "defines a function that we could not run, and never calls it",
    "norm_that_broadcasts" => "writes out a layer norm whose scale may be wider than its input",
    "batch_norm_per_element" => "has a batch norm with spatial = 0",
    "einsum_broadcast" => "broadcasts the letters of an Einsum",
    "unique_slices" => "finds unique slices"
  }.each do |name, description|
    it "gives its answers if it #{description}" do
      expect_all_runs(name, load("valid/#{name}"))
    end
  end

  describe "that reduces a scalar along an axis" do
    include_context "with models of one node"

    {"ReduceSum" => -3.0, "ReduceMax" => -3.0, "ReduceL2" => 3.0, "ReduceLogSumExp" => -3.0}.each do |op, expected|
      it "takes it for a vector of one in #{op}" do
        expect(run_node(op, floats(-3.0), axes: [-1], keepdims: 0)).to eq(expected)
      end
    end
  end

  describe "that gives Gemm a vector" do
    include_context "with models of one node"

    let(:operands) { [floats([1, 2]), floats([[1, 0], [1, 3]])] }

    it "gets a row before opset 29, as in ONNX Runtime" do
      expect(run_node("Gemm", *operands, opset: 28)).to eq([[3, 6]])
    end

    it "gets a vector from then on" do
      expect(run_node("Gemm", *operands, opset: 29)).to eq([3, 6])
    end
  end

  describe "that scatters" do
    it_behaves_like "a model that gives its recorded answers", "valid/scatters"
  end

  describe "whose ranks depend on its inputs" do
    let(:model) { load("valid/squeeze_linear") }

    def images(count) = TensorStreamRs::Tensor.new(shape: [count, 3, 2, 2], dtype: :float32)

    it "is imported once for each set of ranks, and not for each shape" do
      model
      allow(TensorStreamRs::Exchange::Import).to receive(:new).and_call_original

      [2, 1, 3, 4, 1].each { |count| model.predict({x: images(count)}) }

      expect(TensorStreamRs::Exchange::Import).to have_received(:new).twice
    end

    it "blames a bad feed, and not the file" do
      expect { model.predict({x: [1.0]}) }.to raise_value_error(/shape/)
    end

    it "still answers after a bad feed" do
      expect { model.predict({x: [1.0]}) }.to raise_error(TensorStream::ValueError)

      expect_all_runs("squeeze_linear", model)
    end

    it "may be shared by threads" do
      shared = model
      threads = [1, 2, 1, 3].map { |count| Thread.new { shared.predict({x: images(count)}, as: :tensor)["y"].shape } }

      expect(threads.map(&:value)).to eq([[2], [2, 2], [2], [3, 2]])
    end

    %w[squeeze_conv squeeze_lstm squeeze_linear squeeze_gemm squeeze_output].each do |name|
      it "becomes ordinary nodes that suit every run of #{name}.onnx", numerics: :tensorflow do
        nodes = TensorStreamRs.import_onnx(model_path("valid/#{name}"))

        runs(name, load("valid/#{name}")).each do |feeds, answers|
          results = tf.session.run(nodes, feed_dict: {nodes["x"] => feeds["x"]}, as: :tensor)
          expect_tensors(results, answers, rtol: 1e-4, atol: 1e-5)
        end
      end
    end

    it "is refused by import_onnx if a rank is needed, with advice" do
      expect { TensorStreamRs.import_onnx(model_path("valid/squeeze_batch_norm")) }
        .to raise_error(TensorStreamRs::FormatError, /unknown rank.*give inputs of known shapes/)
    end

    it "is taken by import_onnx with inputs of known shapes", numerics: :tensorflow do
      name = "valid/squeeze_batch_norm"

      nodes = TensorStreamRs.import_onnx(model_path(name), inputs: feeds(name))

      expect_answers(tf.session.run(nodes, as: :tensor), name, tolerance: 1e-4)
    end
  end

  it "does not list an input that has a default" do
    expect(load("valid/input_with_default").inputs.map { |input| input[:name] }).to eq(["x"])
  end
end
