# frozen_string_literal: true

require_relative "../harness/pretrained_model"

module Bench
  # The same file in `TensorStreamRs::Model` and in ONNX Runtime. A step answers each of the `feeds`.
  class OnnxModel < PretrainedModel
    def inputs = feeds.each_with_index.flat_map { |feed, step| feed.map { |name, tensor| ["#{step}/#{name}", tensor] } }.to_h.merge("model" => file)

    def build(_session, inputs)
      model = TensorStreamRs::Model.load(inputs.fetch("model").to_binary)
      feeds = inputs.except("model").group_by { |key, _| key.to_i }.sort.map { |_, pairs| pairs.to_h.transform_keys { |key| key.sub(%r{\A\d+/}, "") } }
      ->(_step) { feeds.reduce(nil) { |_, feed| model.predict(feed, as: :tensor).values.first } }
    end
  end

  class OnnxVision < OnnxModel
    # In the products and convolutions for one image.
    MULTIPLICATIONS = {
      resnet18: 1_814_073_344, resnet50: 4_089_184_256, mobilenet_v3_large: 216_589_760, vit_b_16: 17_563_828_224
    }.freeze

    def self.model(architecture, title, target:)
      row "onnx_#{architecture}", "#{title}, one 224x224 image", sizes: {batch: 1}, target:, architecture:
    end

    model :resnet18, "ResNet-18", target: 0.75
    model :resnet50, "ResNet-50", target: 0.85
    model :mobilenet_v3_large, "MobileNetV3-Large", target: 0.9
    model :vit_b_16, "ViT-base", target: 0.85

    def flops = 2 * sizes[:batch] * MULTIPLICATIONS.fetch(options[:architecture])

    def feeds = [{"images" => uniform([sizes[:batch], 3, 224, 224])}]

    # Exported once, by the first interpreter of the peers.
    def file
      path = File.expand_path("../../tmp/onnx/#{options[:architecture]}.onnx", __dir__)
      python = ENV.fetch("BENCH_PYTHON", "python3").split(File::PATH_SEPARATOR).first
      exported = File.exist?(path) || system(python, File.expand_path("../harness/export_model.py", __dir__), path, out: :err)
      exported ? Tensor.new(path.bytes, dtype: :uint8) : raise(Error, "#{python} could not export the model; it needs torchvision and onnx.")
    end
  end

  class OnnxText < OnnxModel
    SIZES = {sentences: 32, tokens: 32}.freeze
    LAYERS = 6
    WIDTH = 384

    row "onnx_minilm", "MiniLM-L6, 32 sentences of 32 tokens", sizes: SIZES, target: 0.85
    # Timed from a new process, so that every length is seen for the first time.
    row "onnx_lengths", "load MiniLM-L6, then one sentence of each length from 5 to 200, in random order",
      sizes: {sentences: 1}, target: 0.9, cold: true, varied: true
    row "onnx_startup", "load MiniLM-L6, first answer", sizes: {sentences: 1, tokens: 32}, target: 1.0, memory_target: 1.0, cold: true

    def feeds
      lengths.shuffle(random: @random).map do |tokens|
        shape = [sizes[:sentences], tokens]
        zeros = Tensor.new(shape:, dtype: :int64)
        {"input_ids" => indices(shape, 30_000).cast(:int64), "attention_mask" => Tensor.new(shape:, dtype: :int64) { 1 }, "token_type_ids" => zeros}
      end
    end

    def file = download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")

    # Each layer has four square products, and two that are four times as large.
    def weights = LAYERS * 12 * WIDTH**2

    def flops
      lengths.sum do |tokens|
        attention = LAYERS * 2 * WIDTH * tokens
        2 * sizes[:sentences] * tokens * (weights + attention)
      end
    end

    private

    def lengths = options[:varied] ? (5..200).to_a : [sizes[:tokens]]
  end
end
