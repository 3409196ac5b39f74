# frozen_string_literal: true

module TensorStreamRs
  # @api private
  module InformersAdapter
    # Prepended to the pipeline for features, of which that for embeddings is a subclass.
    module FeatureExtraction
      def call(texts, pooling: "none", **options)
        session = @model.instance_variable_get(:@session)
        can_pool = Pooling::KINDS.include?(pooling) && session.can_pool?(Array(options[:model_output]).first)
        return Session.without_padding { super } unless can_pool

        Session.without_padding(pooling:) { super(texts, pooling: "none", **options) }
      end
    end

    # Prepended to the pipeline for reranking.
    module Reranking
      def call(*arguments, **options)
        Session.without_padding { super }
      end
    end
  end
end
