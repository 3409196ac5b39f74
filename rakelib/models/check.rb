# frozen_string_literal: true

require "open3"
require_relative "../../examples/pretrained/sentence_encoder"
require_relative "../../examples/pretrained/text_generator"

TOLERANCE = 1e-4
COUNT = 40
SENTENCES = [
  "Rain.",
  "The ferry leaves at half past nine, unless the harbour is closed.",
  "Où est la gare? Zürich costs €12,50; 東京 is farther.",
  "How do I reset my password?",
  "A long report repeats itself, and then it repeats itself once more. " * 30
].freeze
BATCHES = {
  "one word" => SENTENCES.first(1),
  "one sentence" => SENTENCES[1, 1],
  "a padded batch" => SENTENCES.first(4),
  "a batch padded to a long text" => SENTENCES
}.freeze
PROMPTS = [
  "Ruby is a programming language that",
  "In 1969, after years of work, the engineers finally",
  "Once upon a time, there was a"
].freeze

def reference(request)
  python = ENV.fetch("PYTHON", "python3")
  answer, status = Open3.capture2(python, File.join(__dir__, "reference.py"), stdin_data: JSON.generate(request))
  status.success? ? JSON.parse(answer) : abort("#{python} failed. Set PYTHON to an interpreter that has torch and transformers.")
rescue SystemCallError => error
  abort "#{error.message}. Set PYTHON to an interpreter that has torch and transformers."
end

def folder(hub) = File.dirname(%w[config.json tokenizer.json model.safetensors].map { |file| hub.path(file) }.first)

def report(passed, text)
  puts "#{passed ? "ok    " : "FAILED"} #{text}"
  passed
end

def check_encoder(hub, expected)
  model, tokenizer = Pretrained::SentenceEncoder.load(hub), hub.tokenizer
  tokenizer.no_padding
  tokenizer.no_truncation
  BATCHES.zip(expected).map do |(title, texts), theirs|
    ours = model.encode(tokenizer.encode_batch(texts).map(&:ids))
    gap = ours.to_a.flatten.zip(theirs.flatten).map { |a, b| (a - b).abs }.max_by { |size| size.nan? ? Float::INFINITY : size }
    report(ours.allclose?(theirs, rtol: 0, atol: TOLERANCE), format("MiniLM, %s: the largest difference is %.1e", title, gap))
  end
end

def check_generator(hub, expected)
  model, tokenizer = Pretrained::TextGenerator.load(hub), hub.tokenizer
  PROMPTS.zip(expected).map do |prompt, theirs|
    ours = model.generate(tokenizer.encode(prompt).ids, COUNT)
    equal = ours.zip(theirs).count { |a, b| a == b }
    report(ours == theirs && equal == COUNT, "distilgpt2: #{equal} of #{COUNT} tokens are equal: #{tokenizer.decode(ours).inspect}")
  end
end

TensorStreamRs.numerics = :tensorflow
begin
  encoder, generator = [Pretrained::SentenceEncoder, Pretrained::TextGenerator].map { |model| Pretrained::Hub.new(model::DEFAULT) }
  vectors, tokens = reference(
    encoder: {folder: folder(encoder), batches: BATCHES.values},
    generator: {folder: folder(generator), prompts: PROMPTS, count: COUNT}
  )
  exit((check_encoder(encoder, vectors) + check_generator(generator, tokens)).all?)
rescue Pretrained::Error => error
  abort error.message
end
