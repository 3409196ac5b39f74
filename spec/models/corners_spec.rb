# frozen_string_literal: true

require_relative "recordings"

RSpec.describe "the corners of imported ops" do
  include_context "with recorded models"

  {
    "clip_attributes" => "Clip of opset 7 takes the largest float for a missing bound",
    "clip_inputs" => "Clip takes its type's largest number for a missing bound",
    "pow_exponents" => "Pow keeps an odd exponent that the base's type cannot hold",
    "integer_gemm" => "Gemm scales integers by fractions",
    "integer_reductions" => "ReduceL2 and ReduceLogSum of integers give integers, and do not overflow",
    "integer_erf" => "Erf of integers gives integers",
    "float_range" => "Range counts float32 steps in float64",
    "column_scales" => "MatMulIntegerToFloat scales columns by either scale",
    "resize_uint8" => "Resize of uint8 saturates, and rounds as each mode does",
    "resize_int8" => "Resize of int8 saturates at both ends",
    "resize_int32" => "Resize with antialiasing rounds halves away from zero",
    "resize_opset10" => "Resize of opset 10 rounds positions up when it shrinks",
    "resize_dynamic" => "Resize computes lengths and positions in float32",
    "backward_slice" => "a backward Slice from before the start takes the first element",
    "top_k_nan" => "TopK ranks NaN first",
    "empty_sequence" => "a recurrent layer ends an empty sequence in zeros"
  }.each do |file, claim|
    describe claim do
      let(:name) { "corners/#{file}" }

      it "in a Model" do
        expect_answers(predicted(name), name, tolerance: 1e-5)
      end

      it "in a graph with :ruby numerics", numerics: :ruby do
        expect_answers(imported(name), name, tolerance: 1e-5, types: false)
      end

      it "once it is exported again" do
        expect_answers(exported_again(name), name, tolerance: 1e-5)
      end
    end
  end

  it "gives Dropout's mask the input's type before opset 10" do
    expect(load("corners/dropout_mask").predict({x: [3, 4]})["mask"]).to eql([1.0, 1.0])
  end

  it "refuses a model whose output does not have its declared type" do
    expect { load("corners/mistyped_output") }
      .to raise_error(TensorStreamRs::FormatError, /declared as int32, but computed as float32/)
  end

  describe "an integer input" do
    let(:model) { load("corners/resize_int8") }
    let(:refusal) { raise_error(TensorStream::ValueError, /int8/) }

    it "takes numbers of any type that it can hold" do
      expect(model.predict({x: [-128.0, 0.0, 1.0, 127.0]}, output_names: ["x"])).to eq("x" => [-128, 0, 1, 127])
    end

    [128, -129, 1.5].each do |number|
      it "refuses #{number} in an Array" do
        expect { model.predict({x: [number] * 4}) }.to refusal
      end

      it "refuses #{number} in a Tensor" do
        expect { model.predict({x: TensorStreamRs::Tensor.new([number] * 4)}) }.to refusal
      end

      it "refuses #{number} given to import_onnx" do
        expect { TensorStreamRs.import_onnx(model_path("corners/resize_int8"), inputs: {x: [number] * 4}) }.to refusal
      end
    end
  end

  it "keeps the digits of TensorFlow's Erfc in its tail" do
    graph = <<~TEXT
      node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_DOUBLE } } }
      node { name: "y" op: "Erfc" input: "x" }
    TEXT
    points = [-3.0, 0.0, 0.5, 1.0, 4.0, 6.0, 20.0, Float::INFINITY]

    results = TensorStreamRs::Model.load(StringIO.new(graph)).predict({x: points})["y"]

    points.zip(results) do |point, result|
      expect(result).to be_within(Math.erfc(point) * 1e-12).of(Math.erfc(point))
    end
  end
end
