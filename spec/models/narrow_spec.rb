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
    "qdq_deep" => "a product whose sums may not fit in int32 is dequantized first",
    "qdq_pool" => "MaxPool and Flatten between equal scalings keep their integers",
    "qdq_pool_near_misses" => "a negative scale, or another scale, zero point or type, is quantized again",
    "static_sums" => "a sum of bytes is quantized again, perhaps after a relu",
    "static_depthwise" => "a depthwise convolution of bytes is quantized again",
    "static_pools" => "MaxPool takes int8 and uint8",
    "static_near_misses" => "bytes may be broadcast, scaled by row, clamped above 0, or have two filters each",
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
    "gather_bytes" => "GatherBlockQuantized unpacks bytes of 2, 4 and 8 bits"
  }.each do |file, claim|
    describe claim do
      include_examples "a model that gives its recorded answers under both numerics", "narrow/#{file}"
    end
  end

  # It has float16 results, which `:ruby` numerics do not round.
  describe "GatherBlockQuantized takes int4 and uint4 along either axis" do
    include_examples "a model that gives its recorded answers", "narrow/gather_4"
  end

  %w[weights_float16 n_bits_float16].each do |file|
    it "give ONNX Runtime's answers in float16 for #{file}" do
      expect_tensors(predicted("narrow/#{file}"), answers("narrow/#{file}"), rtol: 2e-3, atol: 2e-3)
    end
  end

  it "are near ONNX Runtime's answers where accuracy_level lets MatMulNBits round its input" do
    expect_tensors(predicted("narrow/n_bits_int8_input"), answers("narrow/n_bits_int8_input"), rtol: 0, atol: 0.05)
  end

  it "give bfloat16 weights and outputs as float32" do
    expect_tensors(predicted("narrow/bfloat16"), answers("narrow/bfloat16"), rtol: 1e-5, atol: 1e-5)
  end

  it "round to the nearest bfloat16, and a tie to the even one" do
    expect(predicted("narrow/cast_bfloat16")).to eq(answers("narrow/cast_bfloat16"))
  end

  it "refuse a number that an int4 input cannot hold" do
    expect { load("narrow/ports_4").predict({x0: [0, 8, 0], x1: [1, 2, 3]}) }
      .to raise_error(TensorStream::ValueError, /x0 holds only -8 to 7/)
  end

  describe "their kernels" do
    def kernels(file)
      model = load("narrow/#{file}")
      given = feeds("narrow/#{file}")
      TensorStreamRs.profile { model.predict(given) }.rows.map { |row| row.step.kernel }
    end

    it "convolve the QDQ form's integers, and scale them in the same step" do
      expect(kernels("qdq_conv")).to include("quantized_conv2d+cast+scale+bias+relu")
    end

    it "quantize a convolution's results again in the same step" do
      expect(kernels("q_linear_conv")).to include("quantized_conv2d+cast+scale+bias+quantize")
    end

    it "add bytes in one step" do
      expect(kernels("static_sums")).to eq(["quantized_add"] * 2)
    end

    it "convolve each channel of bytes in one step" do
      expect(kernels("static_depthwise") - ["transpose"]).to eq(["quantized_depthwise_conv2d"] * 5)
    end

    it "pool bytes as they are" do
      expect(kernels("static_pools") - ["transpose"]).to eq(["max_pool"] * 2)
    end

    it "multiply the QDQ form's integers" do
      expect(kernels("qdq_products").grep(/mat_mul/)).to match([start_with("quantized_mat_mul")] * 3)
    end

    it "sum no integers whose scales differ" do
      expect(kernels("qdq_near_misses").grep(/quantized|block/)).to be_empty
    end

    it "neither scale nor round between equal scalings" do
      expect(kernels("qdq_pool").grep(/mul|round|quantize/)).to be_empty
    end

    %w[weights_8 weights_4].each do |file|
      it "read the blocks of #{file}" do
        expect(kernels(file).grep(/mat_mul/)).to match([start_with("block_mat_mul")] * 4)
      end
    end
  end

  describe "their memory" do
    let(:onnx) { TensorStreamRs::Exchange::Onnx }
    let(:rows) { 4096 }
    let(:width) { 512 }

    def node(op, inputs, output) = onnx::Messages.node(op, inputs, [output], {})

    def nodes
      [
        node("DequantizeLinear", %w[table scale], "real"),
        node("Gather", %w[real ids], "embedded"),
        node("Relu", %w[embedded], "hidden"),
        node("Transpose", %w[real], "head"),
        node("MatMul", %w[hidden head], "y")
      ]
    end

    # A model whose table is all ones, of an ONNX type with so many bits.
    def model_file(type, bits)
      byte = (bits == 4) ? 0x11 : 1
      bytes = TensorStreamRs::Tensor.new(byte, dtype: :uint8).broadcast_to([rows * width * bits / 8]).dup
      table = {name: "table", dims: [rows, width], data_type: onnx::TYPES.index(type), raw_data: bytes}
      graph = {
        node: nodes,
        initializer: [table, onnx::Messages.tensor(TensorStreamRs::Tensor.new(0.5), "scale")],
        input: [onnx::Messages.port("ids", :int64, [1])],
        output: [onnx::Messages.port("y", :float32, nil)]
      }
      scratch("table.onnx", onnx::SCHEMA.dump({ir_version: 10, opset_import: [{version: 21}], graph:}))
    end

    def live_bytes
      3.times { GC.start }
      TensorStreamRs::Native.live_bytes
    end

    {:uint8 => 8, "int4" => 4}.each do |type, bits|
      it "holds a tied #{type} table once" do
        path = model_file(type, bits)
        before = live_bytes
        # On a thread of its own, so that no stale pointer on this stack keeps a copy alive.
        model = Thread.new { TensorStreamRs::Model.load(path) }.value

        expect(model.predict({ids: [3]})["y"]).to eq([[width / 4.0] * rows])
        expect(live_bytes - before).to be < 1.5 * rows * width * bits / 8
      end
    end
  end
end
