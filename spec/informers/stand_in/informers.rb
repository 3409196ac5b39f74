# frozen_string_literal: true

# Stands for the informers gem, with only the seams that the adapter uses. `rake informers:compare` runs the real one.

module OnnxRuntime
  Error = Class.new(StandardError)
  InferenceSession = Class.new
end

module Informers
  VERSION = ENV.fetch("STAND_IN_VERSION", "1.2.1")

  class PreTrainedModel
    attr_reader :session

    def initialize(path, **options)
      @session = OnnxRuntime::InferenceSession.new(path, **options)
    end

    def call(tokens, output_names: nil)
      names = @session.inputs.map { |input| input[:name].to_sym }
      @session.run(output_names, tokens.slice(*names))
    end
  end

  class Pipeline
    def initialize(model)
      @model = model
    end

    private

    # Each digit of a text is a token.
    def tokenize(texts)
      longest = texts.map(&:size).max
      {
        input_ids: texts.map { |text| text.ljust(longest, "0").chars.map(&:to_i) },
        attention_mask: texts.map { |text| Array.new(longest) { |place| (place < text.size) ? 1 : 0 } }
      }
    end
  end

  # It gives back any pooling that is left for it to do.
  class FeatureExtractionPipeline < Pipeline
    def call(texts, pooling: "none", model_output: "states")
      features = @model.call(tokenize(texts), output_names: [model_output]).first
      (pooling == "none") ? features : {pooling:, features:}
    end
  end

  class RerankingPipeline < Pipeline
    def call(query, documents, top_k: documents.size)
      pairs = documents.map { |document| query + document }
      @model.call(tokenize(pairs), output_names: ["logits"]).first.flatten.first(top_k)
    end
  end
end
