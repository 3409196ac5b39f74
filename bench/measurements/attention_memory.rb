# frozen_string_literal: true

require_relative "../harness/measurement"
require_relative "../harness/worker"

module Bench
  # Memory that grows with the tokens gives a ratio of at most 8. Holding the scores gives up to 64.
  class AttentionMemory < Measurement
    row "memory_attention", "peak memory training the long GPT", sizes: {batch: 1, tokens: 1024}

    def measure
      tokens = sizes[:tokens]
      long, short = [8 * tokens, tokens].map { |count| growth_in_training(workload("long_gpt", **sizes, tokens: count)) }
      [finding("#{definition.title} on #{8 * tokens} tokens, against #{tokens}, beyond Ruby's own", long, short, :bytes, goal: 10)]
    end

    private

    # Each length gets a new process, so that neither reuses memory that the other freed.
    def growth_in_training(model)
      inputs = File.expand_path("inputs.npz")
      TensorStreamRs.save_tensors(inputs, model.inputs)
      worker = Worker.ruby(ENV.fetch("TENSOR_STREAM_THREADS"))
      before = worker.ask(:resident_memory) or raise Error, "measuring memory needs Linux"
      worker.ask(:prepare, file: model.definition.file, name: model.name, sizes: model.sizes, inputs:, implementation: "rust")
      worker.ask(:time, steps: 3)
      worker.peak_memory - before
    ensure
      worker&.close
    end
  end
end
