# frozen_string_literal: true

require_relative "../../examples/pretrained/sentence_encoder"
require_relative "../../examples/pretrained/text_generator"

RSpec.describe "The pretrained models, with tiny random weights", numerics: :tensorflow do
  let(:random) { Random.new(3) }

  # Large biases would drown the input.
  def tensors(shapes)
    shapes.to_h { |name, shape| [name, TensorStreamRs::Tensor.new(shape:) { random.rand(-1.0..1.0) * (name.end_with?("bias") ? 0.01 : 1) }] }
  end

  def layers(prefix, shapes, outputs:)
    [0, 1].product(shapes.to_a).flat_map do |layer, (name, shape)|
      [["#{prefix}.#{layer}.#{name}.weight", shape], ["#{prefix}.#{layer}.#{name}.bias", [shape[outputs]]]]
    end.to_h
  end

  describe Pretrained::SentenceEncoder do
    let(:config) do
      {"hidden_size" => 8, "num_attention_heads" => 2, "num_hidden_layers" => 2, "max_position_embeddings" => 6, "layer_norm_eps" => 1e-12}
        .merge(described_class::ARCHITECTURE)
    end
    let(:weights) do
      block = %w[self.query self.key self.value output.dense].to_h { |name| ["attention.#{name}", [8, 8]] }
        .merge("attention.output.LayerNorm" => [8], "intermediate.dense" => [12, 8], "output.dense" => [8, 12], "output.LayerNorm" => [8])
      tables = {"word_embeddings.weight" => [20, 8], "position_embeddings.weight" => [6, 8], "token_type_embeddings.weight" => [2, 8], "LayerNorm.weight" => [8], "LayerNorm.bias" => [8]}
      tensors(layers("encoder.layer", block, outputs: 0).merge(tables.transform_keys { |name| "embeddings.#{name}" }))
    end
    let(:model) { described_class.new(config, weights) }

    it "gives a sentence the same unit vector alone and in a padded batch" do
      sentences = [[4, 9, 1, 17, 3, 8], [5], [9, 4, 2], [4, 9, 2]]
      together = model.encode(sentences)
      expect(together.allclose?(sentences.map { |ids| model.encode([ids])[0].to_a }, atol: 1e-5)).to be(true)
      expect(together.to_a.map { |vector| vector.sum { |x| x * x } }).to all(be_within(1e-5).of(1))
      expect(together[2].allclose?(together[3], atol: 1e-3)).to be(false)
    end

    it "refuses no text, and too much" do
      expect { model.encode([]) }.to raise_error(Pretrained::Error, /nothing to encode/)
      expect { model.encode([[1] * 7]) }.to raise_error(Pretrained::Error, /7 tokens, and the model takes 6/)
    end

    it "refuses another architecture, and missing weights" do
      expect { described_class.new(config.merge("model_type" => "gpt2"), weights) }.to raise_error(Pretrained::Error, /model_type is bert/)
      expect { described_class.new(config, weights.except("embeddings.LayerNorm.bias")) }.to raise_error(Pretrained::Error, /LayerNorm.bias/)
    end
  end

  describe Pretrained::TextGenerator do
    let(:config) do
      {"n_embd" => 8, "n_head" => 2, "n_layer" => 2, "n_positions" => 16, "layer_norm_epsilon" => 1e-5, "eos_token_id" => -1}
        .merge(described_class::ARCHITECTURE)
    end
    let(:weights) do
      block = {"ln_1" => [8], "attn.c_attn" => [8, 24], "attn.c_proj" => [8, 8], "ln_2" => [8], "mlp.c_fc" => [8, 12], "mlp.c_proj" => [12, 8]}
      tensors(layers("h", block, outputs: -1).merge("wte.weight" => [200, 8], "wpe.weight" => [16, 8], "ln_f.weight" => [8], "ln_f.bias" => [8]))
    end
    let(:model) { described_class.new(config, weights) }
    let(:prompt) { [7, 30, 2] }

    it "writes the same with its cache as when it rereads the whole text for each token" do
      reread = 13.times.reduce(prompt) { |text, _| text + model.generate(text, 1) }.drop(prompt.size)
      expect(reread.uniq.size).to be > 3
      expect(model.generate(prompt, 13)).to eq(reread)
    end

    it "stops at the token that ends a text" do
      written = model.generate(prompt, 13)
      ending = written.uniq[2]
      expect(described_class.new(config.merge("eos_token_id" => ending), weights).generate(prompt, 13)).to eq(written[..written.index(ending)])
    end

    it "refuses an empty prompt, and more tokens than it has positions" do
      expect { model.generate([], 1) }.to raise_error(Pretrained::Error, /empty/)
      expect { model.generate(prompt, 14) }.to raise_error(Pretrained::Error, /more than the model's 16/)
    end
  end
end
