# frozen_string_literal: true

require_relative "../harness/pretrained_model"
require_relative "../../examples/pretrained/text_generator"

module Bench
  class Distilgpt2 < PretrainedModel
    row "distilgpt2", "distilgpt2, 40 greedy tokens", sizes: {prompt: 8, tokens: 40}, target: 0.7, against: "torch"

    def inputs = files_of(Pretrained::TextGenerator).merge("prompt" => indices([sizes[:prompt]], 10_000))

    def build(_session, inputs)
      model = instance_of(Pretrained::TextGenerator)
      ->(_step) { Tensor.new(model.generate(inputs["prompt"], sizes[:tokens])) }
    end
  end
end
