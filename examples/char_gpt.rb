# frozen_string_literal: true

# Trains a small GPT on the characters of a text file, by default the GPL that Debian and Ubuntu ship, and lets it write.
# STEPS sets how long it trains.
require "tensor_stream_rs"

TOKENS = 64
STEPS = Integer(ENV.fetch("STEPS", 1000))

class Block < TensorStreamRs::Layers::Layer
  include TensorStreamRs::Layers

  def initialize(width)
    @norm, @attention = LayerNorm.new, MultiHeadAttention.new(4, causal: true)
    @mlp = Sequential.new(LayerNorm.new, Dense.new(4 * width, activation: :gelu), Dense.new(width), Dropout.new(0.1))
  end

  def call(x) = (x + @attention.call(@norm.call(x))).then { |mixed| mixed + @mlp.call(mixed) }
end

class Gpt < TensorStreamRs::Layers::Layer
  include TensorStreamRs::Layers

  def initialize(letters, width)
    @letters, @places = Embedding.new(letters, width), Embedding.new(TOKENS, width)
    @body = Sequential.new(Array.new(3) { Block.new(width) }, LayerNorm.new, Dense.new(letters))
  end

  def call(ids) = @body.call(@letters.call(ids) + @places.call(TensorStream.range(TensorStream.shape(ids)[1])))
end

text = File.read(ARGV.fetch(0, "/usr/share/common-licenses/GPL-3"), encoding: "BOM|UTF-8").gsub(/\s+/, " ").chars
alphabet = text.uniq
ids = text.map(&alphabet.each_with_index.to_h)
batch = ->(random) { Array.new(16) { ids[random.rand(ids.size - TOKENS), TOKENS + 1] }.then { |rows| [rows.map { _1[...-1] }, rows.map { _1[1..] }] } }

trainer = TensorStreamRs::Trainer.new(Gpt.new(alphabet.size, 96), loss: :sparse_cross_entropy, metrics: [:accuracy], seed: 1,
  optimizer: TensorStream::Train::AdamWOptimizer.new(0.003), schedule: :cosine, warmup: 0.05, clip_norm: 1.0)
trainer.fit(->(random) { Enumerator.produce(batch.call(random)) { batch.call(random) } }, epochs: 5, steps_per_epoch: STEPS / 5)

written = ids.first(20)
300.times { written << trainer.predict([written.last(TOKENS)])[0].last.each_with_index.max_by { |logit, _| logit * 2 - Math.log(-Math.log(rand)) }.last }
puts alphabet.values_at(*written).join
