# frozen_string_literal: true

require_relative "../harness/model_file"
require_relative "inference"

module Bench
  # A quantized or half-precision file that answers in one run, as the rows of inference.rb do.
  module NarrowModel
    include ModelFile

    def file = model_file(options.fetch(:file))

    def peer_file = File.join(__dir__, "inference.py")

    def figures = [ModelFile::Figure.new(key: :step, title:, target:, work: work(weights:, operations: flops))]
  end

  class NarrowText < OnnxText
    include NarrowModel

    def self.form(name, title, file:, **options)
      title = "MiniLM-L6, #{title}, 32 sentences of 32 tokens"
      row "minilm_#{name}", title, sizes: SIZES, target: 0.9, file: "minilm/onnx/#{file}", **options
    end

    # A value on the edge of two levels may round to either.
    form "int8", "int8", file: "model_quantized.onnx", bits: 8, arithmetic: "int8", tolerance: 0.1
    form "float16", "float16", file: "model_fp16.onnx", bits: 16, arithmetic: "float32", tolerance: 0.01
    form "4bit", "4 bits", file: "model_q4.onnx", bits: 5, arithmetic: "float32"
  end

  class NarrowVision < OnnxModel
    include NarrowModel

    row "resnet18_int8", "ResNet-18, QDQ int8, one 224x224 image", sizes: {batch: 1}, target: 0.8,
      file: "vision/resnet18_qdq.onnx", bits: 8, arithmetic: "int8", tolerance: 0.05

    def feeds = [{"x" => uniform([sizes[:batch], 3, 224, 224])}]

    def weights = 11_678_912

    def flops = 2 * sizes[:batch] * OnnxVision::MULTIPLICATIONS.fetch(:resnet18)
  end
end
