# frozen_string_literal: true

require_relative "recordings"

# spec/fixtures/make_quantized.py and make_spatial.py wrote these models.
RSpec.describe "ONNX Runtime's fused ops" do
  include RubyProcess

  include_context "with recorded models"

  {
    "norms" => "the simplified layer norms give their statistic and their sum",
    "embedding" => "EmbedLayerNormalization takes segments, a mask and positions, or none",
    "q_embedding" => "QEmbedLayerNormalization dequantizes its tables and its norm",
    "fused_matmul" => "FusedMatMul transposes matrices and batches",
    "rotary" => "RotaryEmbedding takes each position or only the first",
    "attention" => "Attention may be causal, have wider values, or have a past",
    "attention_masks" => "Attention takes ends, starts, and masks of keys or of pairs",
    "q_attention" => "QAttention projects integers",
    "q_lstm" => "DynamicQuantizeLSTM has a scale for each direction, or for each column",
    "multi_head" => "MultiHeadAttention attends to another sequence, which may be projected already",
    "multi_head_past" => "MultiHeadAttention appends to its past",
    "group_prompt" => "GroupQueryAttention rotates a packed prompt",
    "group_no_past" => "GroupQueryAttention needs no past",
    "group_token" => "GroupQueryAttention rotates a token by its position",
    "group_padded_prompt" => "GroupQueryAttention takes a prompt that is padded at its end",
    "group_padded_token" => "GroupQueryAttention appends at each row's own length",
    "group_spare_room" => "GroupQueryAttention keeps the length of a past with room to spare",
    "group_shared" => "GroupQueryAttention with no new keys reads its past alone",
    "group_window" => "GroupQueryAttention's window counts the query's own key",
    "group_positions" => "GroupQueryAttention rotates by the positions that it is given",
    "group_first_positions" => "GroupQueryAttention counts on from the first position of a first prompt",
    "group_softcap" => "GroupQueryAttention caps its scores before it adds the bias",
    "group_sinks" => "GroupQueryAttention gives each head a sink",
    "group_smooth" => "GroupQueryAttention's smooth softmax has a sink of 0",
    "group_both_ways" => "GroupQueryAttention that is not causal sees each row's keys"
  }.each do |file, claim|
    describe claim do
      include_examples "a model that gives its recorded answers", "microsoft/#{file}"
    end
  end

  describe "GroupQueryAttention with a window-sized cache" do
    let(:name) { "microsoft/group_windowed_cache" }

    it "attends as if it evicted, when each present is the next past" do
      expect_tensors(predicted(name), answers(name), rtol: 1e-4, atol: 1e-4)
    end

    it "refuses a past from which positions were evicted" do
      expect { predicted("microsoft/group_evicted") }
        .to raise_error(TensorStream::Evaluator::EvaluatorExcecutionException, /cache of 3 cannot go on from position 5/)
    end

    it "is refused by import_onnx, whose nodes would not notice such a past" do
      expect { imported(name) }.to raise_error(TensorStreamRs::FormatError, /sliding_window_cache = 1/)
    end
  end

  it "load a recurrent layer in a process that has met no activation op" do
    program = "p TensorStreamRs::Model.load(#{model_path("microsoft/q_lstm").dump}).inputs.size"

    expect(output_of_ruby(program, "-rtensor_stream_rs")).to eq("2\n")
  end

  it "keep GroupQueryAttention's cache in float16" do
    name = "microsoft/group_float16"

    expect_tensors(predicted(name), answers(name), rtol: 5e-3, atol: 5e-3)
  end
end
