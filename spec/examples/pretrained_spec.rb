# frozen_string_literal: true

require_relative "../../examples/pretrained/sentence_encoder"
require_relative "../../examples/pretrained/text_generator"

RSpec.describe "The pretrained models, with tiny random weights", numerics: :tensorflow do
  let(:random) { Random.new(3) }

  def random_tensors(shapes)
    shapes.to_h do |name, shape|
      # Large biases would drown the input.
      scale = name.end_with?("bias") ? 0.01 : 1
      [name, TensorStreamRs::Tensor.new(shape:) { random.rand(-1.0..1.0) * scale }]
    end
  end

  # The shapes of the weights and biases of two blocks. A bias is as long as its weight's `output_axis`.
  def two_blocks(prefix, weight_shapes, output_axis:)
    shapes = {}
    2.times do |block|
      weight_shapes.each do |name, shape|
        shapes["#{prefix}.#{block}.#{name}.weight"] = shape
        shapes["#{prefix}.#{block}.#{name}.bias"] = [shape[output_axis]]
      end
    end
    shapes
  end

  def refusal(message) = raise_error(Pretrained::Error, message)

  describe Pretrained::SentenceEncoder do
    let(:config) do
      {
        "hidden_size" => 8,
        "num_attention_heads" => 2,
        "num_hidden_layers" => 2,
        "max_position_embeddings" => 6,
        "layer_norm_eps" => 1e-12
      }.merge(described_class::ARCHITECTURE)
    end
    let(:weights) do
      block = {
        "attention.self.query" => [8, 8],
        "attention.self.key" => [8, 8],
        "attention.self.value" => [8, 8],
        "attention.output.dense" => [8, 8],
        "attention.output.LayerNorm" => [8],
        "intermediate.dense" => [12, 8],
        "output.dense" => [8, 12],
        "output.LayerNorm" => [8]
      }
      embeddings = {
        "embeddings.word_embeddings.weight" => [20, 8],
        "embeddings.position_embeddings.weight" => [6, 8],
        "embeddings.token_type_embeddings.weight" => [2, 8],
        "embeddings.LayerNorm.weight" => [8],
        "embeddings.LayerNorm.bias" => [8]
      }
      random_tensors(two_blocks("encoder.layer", block, output_axis: 0).merge(embeddings))
    end
    let(:model) { described_class.new(config, weights) }
    let(:sentences) { [[4, 9, 1, 17, 3, 8], [5], [9, 4, 2], [4, 9, 2]] }

    it "gives a sentence the same vector alone and in a padded batch" do
      alone = sentences.map { |ids| model.encode([ids])[0].to_a }

      expect(model.encode(sentences)).to be_allclose(alone, atol: 1e-5)
    end

    it "gives unit vectors" do
      squared_lengths = model.encode(sentences).to_a.map { |vector| vector.sum { |x| x * x } }

      expect(squared_lengths).to all(be_within(1e-5).of(1))
    end

    it "tells the same words in another order apart" do
      vectors = model.encode(sentences)

      expect(vectors[2]).not_to be_allclose(vectors[3], atol: 1e-3)
    end

    it "refuses no text, and too much" do
      expect { model.encode([]) }.to refusal(/nothing to encode/)
      expect { model.encode([[1] * 7]) }.to refusal(/7 tokens, and the model takes 6/)
    end

    it "refuses another architecture" do
      expect { described_class.new(config.merge("model_type" => "gpt2"), weights) }.to refusal(/model_type is bert/)
    end

    it "refuses missing weights" do
      expect { described_class.new(config, weights.except("embeddings.LayerNorm.bias")) }.to refusal(/LayerNorm.bias/)
    end
  end

  describe Pretrained::TextGenerator do
    let(:config) do
      {
        "n_embd" => 8,
        "n_head" => 2,
        "n_layer" => 2,
        "n_positions" => 16,
        "layer_norm_epsilon" => 1e-5,
        "eos_token_id" => -1
      }.merge(described_class::ARCHITECTURE)
    end
    let(:weights) do
      block = {
        "ln_1" => [8],
        "attn.c_attn" => [8, 24],
        "attn.c_proj" => [8, 8],
        "ln_2" => [8],
        "mlp.c_fc" => [8, 12],
        "mlp.c_proj" => [12, 8]
      }
      others = {"wte.weight" => [200, 8], "wpe.weight" => [16, 8], "ln_f.weight" => [8], "ln_f.bias" => [8]}
      random_tensors(two_blocks("h", block, output_axis: -1).merge(others))
    end
    let(:model) { described_class.new(config, weights) }
    let(:prompt) { [7, 30, 2] }

    it "writes the same with its cache as when it rereads the whole text for each token" do
      text = prompt
      13.times { text += model.generate(text, 1) }
      reread = text.drop(prompt.size)

      expect(reread.uniq.size).to be > 3
      expect(model.generate(prompt, 13)).to eq(reread)
    end

    it "stops at the token that ends a text" do
      written = model.generate(prompt, 13)
      ending = written.uniq[2]
      stopping = described_class.new(config.merge("eos_token_id" => ending), weights)

      expect(stopping.generate(prompt, 13)).to eq(written[..written.index(ending)])
    end

    it "refuses an empty prompt, and more tokens than it has positions" do
      expect { model.generate([], 1) }.to refusal(/empty/)
      expect { model.generate(prompt, 14) }.to refusal(/more than the model's 16/)
    end
  end
end
