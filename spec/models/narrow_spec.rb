# frozen_string_literal: true

require_relative "recordings"

# spec/fixtures/make_quantized.py wrote these models.
RSpec.describe "quantized models" do
  include_context "with recorded models"

  {
    "qdq_conv" => "Conv of two dequantized tensors has a scale and a zero point for each filter",
    "qdq_groups" => "Conv of two dequantized tensors may be grouped or depthwise",
    "qdq_products" => "MatMul and Gemm of two dequantized tensors may be batched or transposed",
    "qdq_near_misses" => "scales that vary within a sum, and integers of 16 bits, are dequantized first",
    "qdq_pool" => "MaxPool and Flatten between equal scalings keep their integers",
    "qdq_pool_near_misses" => "a negative scale, or another scale, zero point or type, is quantized again",
    "weights_8" => "8-bit weights are scaled by tensor, by column or by block",
    "weights_4" => "4-bit weights are scaled by tensor, by column or by block",
    "weights_odd" => "weights may have an odd depth, or blocks across their columns",
    "tied_8" => "a uint8 table serves a Gather and a product",
    "tied_4" => "an int4 table serves a Gather and a product",
    "gathers" => "Gather picks from a dequantized table along either axis",
    "quantize_4" => "QuantizeLinear saturates to int4 and uint4",
    "cast_4" => "Cast to 4 bits rounds and wraps",
    "ports_4" => "int4 inputs and outputs are int8",
    "conv_integer" => "ConvInteger pads with its zero point, in groups too",
    "dynamic" => "DynamicQuantizeLinear takes transposed images",
    "q_linear_conv" => "QLinearConv adds its bias before it scales",
    "q_gemm" => "QGemm gives integers, or floats if it has no scale for them",
    "q_linear_elementwise" => "the elementwise QLinear ops and QLinearConcat quantize their results",
    "q_linear_pools" => "the QLinear pools take their channels first or last",
    "q_linear_softmax" => "QLinearSoftmax follows the opset that it names",
    "microsoft_qdq" => "Microsoft's QuantizeLinear and DequantizeLinear are ONNX's",
    "n_bits_2" => "MatMulNBits takes 2 bits, with packed zero points and a short last block",
    "n_bits_4" => "MatMulNBits takes 4 bits, with packed zero points and a short last block",
    "n_bits_8" => "MatMulNBits takes 8 bits, with zero points and a short last block",
    "n_bits_float_zeros" => "MatMulNBits takes zero points that are floats",
    "n_bits_groups" => "MatMulNBits takes the block of each position from g_idx",
    "gather_bytes" => "GatherBlockQuantized unpacks bytes of 2, 4 and 8 bits",
    "gather_4" => "GatherBlockQuantized takes int4 and uint4 along either axis"
  }.each do |file, claim|
    describe claim do
      let(:name) { "narrow/#{file}" }

      it "in a Model" do
        expect_tensors(predicted(name), answers(name), rtol: 1e-4, atol: 1e-4)
      end

      it "once it is imported and exported again", numerics: :tensorflow do
        expect_tensors(exported_again(name), answers(name), rtol: 1e-4, atol: 1e-4)
      end
    end
  end

  %w[weights_float16 n_bits_float16].each do |file|
    it "give ONNX Runtime's answers in float16 for #{file}" do
      expect_tensors(predicted("narrow/#{file}"), answers("narrow/#{file}"), rtol: 2e-3, atol: 2e-3)
    end
  end

  it "round to the nearest bfloat16, and a tie to the even one" do
    expect(predicted("narrow/cast_bfloat16")).to eq(answers("narrow/cast_bfloat16"))
  end
end
