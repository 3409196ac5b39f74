# frozen_string_literal: true

# Trains the net of examples/fine_tune_text.rb beside PyTorch, from the same weights, and runs its export in ONNX Runtime.
require "benchmark"
require "open3"
require "tmpdir"
require_relative "../../examples/fine_tune_text"

class FineTuningCheck
  RATE = 1e-4
  BATCH = 16
  TIMED_LENGTHS = [16, 64].freeze
  ROUNDS = 5
  STEPS_IN_ROUND = 4
  LOSS_TOLERANCE = 1e-3
  EXPORT_TOLERANCE = 1e-4
  TOPICS = [
    ["The soup", "A loaf of rye bread", "My aunt's plum cake"],
    ["The night train", "A ferry to the islands", "Our flight"],
    ["The second half", "A penalty in extra time", "Her last serve"]
  ].freeze
  ENDINGS = ["was late.", "pleased nobody at all.", "is still talked about in the village, many years afterwards."].freeze

  def initialize(requests, answers)
    @requests = requests
    @answers = answers
    @random = Random.new(1)
    hub = Pretrained::Hub.new("Xenova/all-MiniLM-L6-v2")
    @tokenizer = hub.tokenizer
    @net = TextClassifier.new(hub.path("onnx/model.onnx"), TOPICS.size)
    optimizer = TensorStream::Train::AdamWOptimizer.new(RATE)
    @trainer = TensorStreamRs::Trainer.new(@net, loss: :sparse_cross_entropy, optimizer:, seed: 1)
  end

  def run
    start_peer
    [check_losses, check_export, *TIMED_LENGTHS.map { |length| check_speed(length) }].all?
  end

  private

  def ask(method, **arguments)
    @requests.puts(JSON.generate([method, arguments]))
    JSON.parse(@answers.gets || abort("Python failed. Set PYTHON to an interpreter that has torch, transformers and onnxruntime."))
  end

  def report(passed, text)
    puts "#{passed ? "ok    " : "FAILED"} #{text}"
    passed
  end

  def batch(length, rows: BATCH)
    labels = Array.new(rows) { @random.rand(TOPICS.size) }
    texts = labels.map { |label| "#{TOPICS[label].sample(random: @random)} #{ENDINGS.sample(random: @random)}" }
    @tokenizer.enable_truncation(length)
    @tokenizer.enable_padding(length:)
    encodings = @tokenizer.encode_batch(texts)
    [{input_ids: encodings.map(&:ids), attention_mask: encodings.map(&:attention_mask)}, labels]
  end

  def start_peer
    hub = Pretrained::Hub.new("sentence-transformers/all-MiniLM-L6-v2")
    folder = File.dirname(%w[config.json model.safetensors].map { |file| hub.path(file) }.first)
    @trainer.predict(batch(16).first)
    head = @net.layers.fetch("head").weights.transform_values(&:to_a)
    ask(:start, folder:, kernel: head["kernel"], bias: head["bias"], rate: RATE, threads: TensorStreamRs.threads)
  end

  def check_losses
    batches = Array.new(10) { batch(24) }
    ours = @trainer.fit(batches, epochs: batches.size, steps_per_epoch: 1, verbose: false).map { |epoch| epoch[:loss] }
    theirs = ask(:train, batches:).fetch("losses")
    gap = ours.zip(theirs).map { |own, other| (own - other).abs }.max
    report(gap < LOSS_TOLERANCE, format("10 losses, from %.4f to %.4f, are within %.1e of PyTorch's", ours.first, ours.last, gap))
  end

  def check_export
    inputs = {3 => 1, 24 => 5, 77 => 2, 512 => 1}.map { |length, rows| batch(length, rows:).first }
    theirs = Dir.mktmpdir do |folder|
      path = File.join(folder, "model.onnx")
      @trainer.export(path)
      ask(:run_export, path:, inputs:)
    end
    gap = inputs.map { |x| @trainer.predict(x) }.flatten.zip(theirs.flatten).map { |own, other| (own - other).abs }.max
    report(gap < EXPORT_TOLERANCE, format("the export is within %.1e in ONNX Runtime, at 3 to 512 tokens", gap))
  end

  # The two take turns, and the best round of each counts. Ours is a whole call of fit.
  def check_speed(length)
    batches = Array.new(STEPS_IN_ROUND) { batch(length) }
    rounds = Array.new(ROUNDS) do
      [Benchmark.realtime { @trainer.fit(batches, verbose: false) }, ask(:train, batches:).fetch("seconds")]
    end
    ours, theirs = rounds.transpose.map { |seconds| 1000 * seconds.min / STEPS_IN_ROUND }
    report(ours <= theirs, format("a step on %d x %d tokens takes %.0f ms, and PyTorch's %.0f ms", BATCH, length, ours, theirs))
  end
end

Open3.popen2(ENV.fetch("PYTHON", "python3"), File.join(__dir__, "fine_tuning.py")) do |requests, answers|
  exit FineTuningCheck.new(requests, answers).run
rescue Pretrained::Error => error
  abort error.message
end
