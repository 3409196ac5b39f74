# frozen_string_literal: true

require_relative "workload"

module Bench
  # Marks a {Workload} that runs a file of the folder BENCH_MODELS, and is timed by a {FileComparison}.
  #
  # Its class defines `figures`: what to time once the file has loaded and answered.
  module ModelFile
    # One line of the table.
    #
    # `key` names the measured value. `work` is what its limit is computed from. `peers` narrows those that count.
    Figure = Struct.new(:key, :title, :target, :work, :peers, keyword_init: true)

    # The bytes of weights to read, and the operations to do in `arithmetic`: "float32", "int8" or "int4".
    Work = Struct.new(:bytes, :operations, :arithmetic, keyword_init: true)

    ONNX_RUNTIME = %w[onnxruntime onnxruntime_genai].freeze

    COSTS = [
      Figure.new(key: :load, title: "the same, loading in a new process", target: 1.0, peers: ONNX_RUNTIME),
      Figure.new(key: :later_load, title: "the same, loading again", target: 1.0, peers: ONNX_RUNTIME),
      Figure.new(key: :first_answer, title: "the same, loading and answering once", target: 1.0, peers: ONNX_RUNTIME),
      Figure.new(key: :memory, title: "the same, in memory", target: 1.0, peers: ONNX_RUNTIME)
    ].freeze

    def self.folder = ENV["BENCH_MODELS"]

    # Each round starts new processes and loads the file again.
    def rounds = 3

    private

    # Inputs are tensors, so a file is handed over as the bytes of its path.
    def model_file(name)
      raise Error, "BENCH_MODELS must name a folder of models. See bench/README.md." unless ModelFile.folder

      path = File.expand_path(name, ModelFile.folder)
      raise Error, "#{path} is missing. bench/README.md says how it is made." unless File.exist?(path)

      Tensor.new(path.bytes, dtype: :uint8)
    end

    def work(weights:, operations:)
      bytes = (weights * options.fetch(:bits) / 8).round
      Work.new(bytes:, operations:, arithmetic: options.fetch(:arithmetic))
    end
  end
end
