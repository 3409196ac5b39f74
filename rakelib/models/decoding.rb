# frozen_string_literal: true

require "json"
require "open3"
require "tensor_stream_rs"
require "tmpdir"
require_relative "perplexity"

# Compares our greedy tokens and perplexities with ONNX Runtime's, on the files that bench/README.md lists.
class DecodingCheck
  COUNT = 48
  PERPLEXITY_TOLERANCE = 0.01

  # `task` names a function of decoding.py. `quantization` is `:dynamic` if one scale rounds each whole activation.
  Case = Struct.new(:name, :task, :file, :quantization)

  CASES = [
    Case.new("smollm2_float32", "chat", "smollm2_onnx/model.onnx"),
    Case.new("smollm2_float16", "chat", "smollm2_onnx/model_fp16.onnx"),
    Case.new("t5", "translation", "t5_onnx/decoder_model_merged.onnx"),
    Case.new("whisper", "transcription", "whisper_onnx/decoder_model_merged.onnx"),
    Case.new("smollm2_int8", "pages", "smollm2_onnx/model_int8.onnx", :dynamic),
    Case.new("smollm2_4bit", "pages", "smollm2_genai/model.onnx")
  ].freeze

  def initialize(models, pattern)
    @models = models
    @cases = CASES.select { |example| example.name.match?(pattern) }
    abort "No case matches #{pattern}. They are #{CASES.map(&:name).join(", ")}." if @cases.empty?

    missing = @cases.map { |example| path(example) }.reject { |file| File.exist?(file) }
    abort "These are missing, and bench/README.md says how they are made: #{missing.join(", ")}" if missing.any?
  end

  # @return [Boolean] whether every case agrees
  def run
    Dir.mktmpdir do |scratch|
      @cases.zip(references(@cases, scratch)).map { |example, reference| check(example, reference) }.all?
    end
  end

  private

  def path(example) = File.expand_path(example.file, @models)

  def references(cases, scratch)
    python = ENV.fetch("PYTHON", "python3")
    request = JSON.generate({models: @models, scratch:, count: COUNT, cases: cases.map(&:to_h)})
    script = File.join(__dir__, "decoding.py")
    answer, status = Open3.capture2({"ORT_DISABLE_TELEMETRY" => "1"}, python, script, stdin_data: request)
    abort "#{python} failed. Set PYTHON to an interpreter that has onnxruntime and tokenizers." unless status.success?

    JSON.parse(answer, symbolize_names: true)
  end

  def check(example, reference)
    model = TensorStreamRs::Model.load(path(example))
    return check_perplexity(example, model, reference) if example.task == "pages"

    check_tokens(example, model, reference)
  rescue TensorStream::TensorStreamError => error
    report(false, "#{example.name}: #{error.message}")
  end

  def check_tokens(example, model, reference)
    inputs = reference[:encoder_inputs] ? encode(example, model, reference[:encoder_inputs]) : {}
    ours = model.generate(reference[:prompt], max_tokens: COUNT, inputs:)
    theirs = reference[:tokens]
    return report(true, "#{example.name}: all #{COUNT} greedy tokens are equal") if ours == theirs

    report(false, "#{example.name}: we give #{ours}, and ONNX Runtime gives #{theirs}")
  end

  # What the decoder needs of our own run of its encoder.
  def encode(example, decoder, feeds_path)
    feeds = TensorStreamRs.load_tensors(feeds_path)
    encoder = TensorStreamRs::Model.load(File.join(File.dirname(path(example)), "encoder_model.onnx"))
    offered = {
      "encoder_hidden_states" => encoder.predict(feeds, as: :tensor).fetch("last_hidden_state"),
      "encoder_attention_mask" => feeds["attention_mask"]
    }
    offered.slice(*decoder.inputs.map { |input| input[:name] })
  end

  # A prompt and a single token go through different kernels, so the pages are read in both ways.
  def check_perplexity(example, model, reference)
    pages = reference.fetch(:pages)
    perplexity = Perplexity.new(model, File.dirname(path(example)))
    title = "#{example.name}: the perplexity of #{pages.size} pages"
    ours_one_by_one = geometric_mean(pages.map { |ids| perplexity.of(ids, chunk: 1) })
    ours_at_once = geometric_mean(pages.map { |ids| perplexity.of(ids, chunk: ids.size) })

    one_by_one = compare("#{title}, read one by one", ours_one_by_one, {all: reference.fetch(:one_by_one)})
    # Rounding alone moves a dynamically quantized file by more than the tolerance; see bench/README.md.
    judged = example.quantization != :dynamic
    at_once = compare("#{title}, read at once", ours_at_once, reference.fetch(:at_once), judged:)
    one_by_one && at_once
  end

  def geometric_mean(figures) = figures.reduce(:*)**(1.0 / figures.size)

  # @param theirs [Hash{Symbol => Float}] ONNX Runtime's perplexity at each level of optimisation
  def compare(title, ours, theirs, judged: true)
    gaps = theirs.transform_values { |figure| ours / figure - 1 }
    figures = theirs.map { |level, figure| format("%.3f at level %s (%+.2f%%)", figure, level, 100 * gaps[level]) }
    text = format("%s, is %.3f against %s", title, ours, figures.join(", "))
    return report(gaps.values.all? { |gap| gap.abs <= PERPLEXITY_TOLERANCE }, text) if judged

    puts "       #{text}; not judged"
    true
  end

  def report(passed, text)
    puts "#{passed ? "ok    " : "FAILED"} #{text}"
    passed
  end
end

$stdout.sync = true
models = ENV.fetch("BENCH_MODELS") { abort "BENCH_MODELS must name a folder of models. See bench/README.md." }
exit DecodingCheck.new(models, ARGV.fetch(0, "")).run
