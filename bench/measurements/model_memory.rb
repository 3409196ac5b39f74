# frozen_string_literal: true

require_relative "../harness/measurement"

module Bench
  # Each weight should be held once, however it is transposed, packed or shared.
  class ModelMemory < Measurement
    PATH = "model.onnx"
    BATCH = 64

    row "model_memory", "a model of 16 dense layers", sizes: {width: 4096, layers: 16}, shared: false
    row "shared_memory", "a model whose 24 layers share one weight", sizes: {width: 2048, layers: 24}, shared: true

    def measure
      # In another process, so that this one has no freed memory to reuse.
      Process.wait(fork { export })
      feeds = {"x" => uniform([BATCH, width])}
      load_the_library

      before, peak = memory_around { TensorStreamRs::Model.load(PATH).predict(feeds, as: :tensor) }
      text = "peak memory loading #{title} and answering a batch of #{BATCH}, against its file"
      [finding(text, peak - before, File.size(PATH), :bytes, goal: 1.2)]
    end

    private

    def width = sizes.fetch(:width)

    def export(path = PATH, width = self.width)
      x = ts.placeholder(:float32, shape: [nil, width])
      elements = uniform([width, width])
      shared = ts.constant(elements) if options.fetch(:shared)
      y = (1..sizes.fetch(:layers)).reduce(x) do |hidden, _|
        weight = shared || ts.constant(elements)
        ts.tanh(ts.matmul(hidden, weight, transpose_b: true))
      end
      TensorStreamRs.export_onnx(path, inputs: {x:}, outputs: {y:})
    end

    # The importer's code and the engine's threads are no part of a model.
    def load_the_library
      export("small.onnx", 256)
      TensorStreamRs::Model.load("small.onnx").predict({"x" => uniform([BATCH, 256])}, as: :tensor)
    end
  end
end
