# frozen_string_literal: true

# Asks informers' pipelines the same on both engines. Labels, texts and orders must be equal, and numbers close.
require_relative "engine"

ENCODER = "Xenova/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
READER = "distilbert/distilbert-base-cased-distilled-squad"
T5 = "google-t5/t5-small"

STORY = "The ferry to the island leaves the north pier at seven, and the crossing takes ninety minutes. " \
  "In winter it runs only on Fridays, when Captain Moreau brings the post, the flour and the doctor."
TEXTS = ["The soup was wonderful.", STORY, "", "Nobody should have to sit through this dull film.", "Où est la gare ?", STORY * 20].freeze
QUESTIONS = ["How long does the crossing take?", "Who brings the post?"].freeze

# In a quantized model, a value on the edge of two levels may round to either.
TOLERANCES = {"fp32" => 1e-4, "q8" => 0.02}.freeze

Check = Struct.new(:title, :task, :model, :dtype, :ask)
CHECKS = [
  Check.new("embedding", "embedding", ENCODER, "fp32", ->(embed) { [embed.call(TEXTS), embed.call(STORY)] }),
  Check.new("embedding by the first token", "embedding", ENCODER, "fp32", ->(embed) { embed.call(TEXTS, pooling: "cls", normalize: false) }),
  # One at a time, since it scales its activations by their range over a run, and we regroup a batch.
  Check.new("embedding", "embedding", ENCODER, "q8", ->(embed) { TEXTS.map { |text| embed.call(text) } }),
  Check.new("features of tokens", "feature-extraction", ENCODER, "fp32", ->(extract) { extract.call(TEXTS.first(2)) }),
  Check.new("reranking", "reranking", RERANKER, "fp32", ->(rank) { rank.call("When does the boat go?", TEXTS, return_documents: true) }),
  Check.new("classification", "text-classification", CLASSIFIER, "fp32", ->(classify) { classify.call(TEXTS, top_k: 2) }),
  Check.new("classification", "text-classification", CLASSIFIER, "q8", ->(classify) { classify.call(TEXTS.values_at(0, 3)) }),
  Check.new("question answering", "question-answering", READER, "fp32", ->(answer) { answer.call(QUESTIONS, [STORY] * 2, top_k: 2) }),
  Check.new("question answering", "question-answering", READER, "q8", ->(answer) { answer.call(QUESTIONS.first, STORY) }),
  Check.new("T5", "text2text-generation", T5, "fp32", ->(write) { write.call(["translate English to German: #{TEXTS[0]}", "summarize: #{STORY}"], max_new_tokens: 24) })
].freeze

# The largest difference of two numbers, or infinity if anything else differs.
def distance(ours, theirs)
  case [ours, theirs]
  in [Float, Float] then (ours - theirs).nan? ? Float::INFINITY : (ours - theirs).abs
  in [Array, Array] if ours.size == theirs.size then ours.zip(theirs).map { |pair| distance(*pair) }.max || 0.0
  in [Hash, Hash] then distance(ours.to_a, theirs.to_a)
  else (ours == theirs) ? 0.0 : Float::INFINITY
  end
end

expected, answers = Engine::NAMES.map do |engine|
  Engine.run(engine) do
    CHECKS.map { |check| check.ask.call(Informers.pipeline(check.task, check.model, dtype: check.dtype)) }
  end
end

failures = CHECKS.zip(answers, expected).count do |check, ours, theirs|
  difference = distance(ours, theirs)
  failed = difference > TOLERANCES.fetch(check.dtype)
  puts format("%-30s %-5s differs by %.1e", check.title, check.dtype, difference)
  puts "  FAILED: #{ours.inspect[0, 300]}", "  is not: #{theirs.inspect[0, 300]}" if failed
  failed
end
exit failures.zero?
