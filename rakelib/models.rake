# frozen_string_literal: true

require "tmpdir"

namespace :models do
  desc "Fine-tune MiniLM beside PyTorch: losses, export and speed (downloads 181 MB; PYTHON needs torch, transformers and onnxruntime)"
  task fine_tuning: :compile do
    ruby "-Ilib", File.join(__dir__, "models", "fine_tuning.rb"), verbose: false do |passed, _|
      abort "The check of fine-tuning failed" unless passed
    end
  end

  python = ->(script, *arguments) { sh ENV.fetch("PYTHON", "python3"), File.join(__dir__, "onnx", script), *arguments, verbose: false }
  script = ->(path, *arguments) { ruby "-Ilib", File.expand_path(path, __dir__), *arguments, verbose: false }

  desc "Compare decoders, or those that match PATTERN, with ONNX Runtime (needs BENCH_MODELS; see bench/README.md)"
  task :decoding, [:pattern] => :compile do |_, arguments|
    script.call("models/decoding.rb", *arguments[:pattern])
  end

  desc "Run the node tests of the onnx package, or those that match PATTERN, whose refusals are then shown (PYTHON, or python3, needs onnx)"
  task :nodes, [:pattern] => :compile do |_, arguments|
    Dir.mktmpdir do |folder|
      python.call("node_cases.py", folder)
      script.call("onnx/node_tests.rb", folder, *arguments[:pattern])
    end
  end

  compare = lambda do |recorder, *checkers, pattern|
    Dir.mktmpdir do |folder|
      python.call(recorder, folder, *pattern)
      checkers.each { |checker| script.call(checker, folder) }
    end
  end

  desc "Compare well-known architectures, or those that match PATTERN, with ONNX Runtime (see rakelib/onnx/architectures.py for what it needs)"
  task :architectures, [:pattern] => :compile do |_, arguments|
    compare.call("architectures.py", "onnx/architectures.rb", arguments[:pattern])
  end

  desc "Compare Kokoro and a Faster R-CNN, or those that match PATTERN, with ONNX Runtime (downloads 418 MB; see rakelib/onnx/speech_and_detection.py)"
  task :speech_and_detection, [:pattern] => :compile do |_, arguments|
    compare.call("speech_and_detection.py", "onnx/architectures.rb", "onnx/waveforms.rb", arguments[:pattern])
  end

  desc "Compare classic models and pipelines, or those that match PATTERN, with ONNX Runtime (see rakelib/onnx/classic.py for what it needs)"
  task :classic, [:pattern] => :compile do |_, arguments|
    compare.call("classic.py", "onnx/classic.rb", arguments[:pattern])
  end

  desc "Export the examples and a graph for each op, and give them to onnx.checker and ONNX Runtime (PYTHON needs onnx and onnxruntime)"
  task exports: :compile do
    Dir.mktmpdir do |folder|
      %w[fashion_mnist fashion_cnn char_lstm].each { |example| script.call("onnx/example.rb", example, folder) }
      script.call("onnx/exports.rb", folder)
      python.call("exports.py", folder)
    end
  end
end
