# frozen_string_literal: true

# Fine-tunes all-MiniLM-L6-v2 (91 MB, downloaded once) as a text classifier, on a file with a label, a tab and a text on each line.
require_relative "pretrained/hub"

class TextClassifier < TensorStreamRs::Layers::Layer
  def initialize(model_file, classes)
    @encoder = TensorStreamRs::Layers::Imported.new(model_file, output: "last_hidden_state")
    @pool = TensorStreamRs::Layers::GlobalAvgPool.new
    @head = TensorStreamRs::Layers::Dense.new(classes)
  end

  def call(input_ids:, attention_mask:)
    states = @encoder.call(input_ids:, attention_mask:, token_type_ids: TensorStream.zeros_like(input_ids))
    @head.call(@pool.call(with_mask(states, attention_mask > 0)))
  end
end
return unless $PROGRAM_NAME == __FILE__

file = ARGV.fetch(0) { abort "Usage: ruby #{$PROGRAM_NAME} TEXTS.tsv [MODEL.onnx]" }
rows = File.readlines(file, chomp: true, encoding: "BOM|UTF-8").grep(/\S/).map { |line| line.split("\t", 2) }
abort "#{file} needs ten or more lines, each with a label, a tab and a text" if rows.size < 10 || rows.any?(&:one?)
labels, texts = rows.transpose

hub = Pretrained::Hub.new("Xenova/all-MiniLM-L6-v2")
tokenizer = hub.tokenizer
tokenizer.enable_padding # to the longest text, which it cuts at 128 tokens
encodings = tokenizer.encode_batch(texts)
x = {input_ids: encodings.map(&:ids), attention_mask: encodings.map(&:attention_mask)}

net = TextClassifier.new(hub.path("onnx/model.onnx"), labels.uniq.size)
optimizer = TensorStream::Train::AdamWOptimizer.new(1e-4)
trainer = TensorStreamRs::Trainer.new(net, loss: :sparse_cross_entropy, metrics: [:accuracy], optimizer:, seed: 1)
trainer.fit(x, labels, epochs: 3, batch_size: 16, validation: 0.1)
trainer.export(ARGV[1]) if ARGV[1]
