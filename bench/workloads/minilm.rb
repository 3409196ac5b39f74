# frozen_string_literal: true

require_relative "../harness/pretrained_model"
require_relative "../../examples/pretrained/sentence_encoder"

module Bench
  class Minilm < PretrainedModel
    row "minilm", "MiniLM-L6, 32 sentences of 32 tokens", sizes: {sentences: 32, tokens: 32}, target: 1.0, against: "torch"

    def inputs
      shape = sizes.values_at(:sentences, :tokens)
      files = files_of(Pretrained::SentenceEncoder).merge("onnx" => download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
      files.merge("ids" => indices(shape, 30_000), "present" => Tensor.new(shape:) { 1.0 })
    end

    def build(_session, inputs)
      model = instance_of(Pretrained::SentenceEncoder)
      ->(_step) { model.encode_padded(inputs["ids"], inputs["present"]) }
    end

    # Six layers of width 384: four square products, two four times as large, and attention's two.
    def flops = 2 * 6 * sizes[:sentences] * sizes[:tokens] * 384 * (12 * 384 + 2 * sizes[:tokens])
  end
end
