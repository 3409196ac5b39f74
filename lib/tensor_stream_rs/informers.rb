# frozen_string_literal: true

# Runs the informers gem on this engine, in place of ONNX Runtime. docs/informers.md names the versions that were tried.
require "informers"
require "tensor_stream_rs"

unless Gem::Requirement.new("~> 1.2").satisfied_by?(Gem::Version.new(Informers::VERSION))
  raise LoadError, "tensor_stream_rs/informers needs informers 1.2 or a later 1.x, not #{Informers::VERSION}"
end

require_relative "informers/length_groups"
require_relative "informers/padding_trial"
require_relative "informers/pooling"
require_relative "informers/session"
require_relative "informers/pipelines"

module Informers
  # informers' own code finds this module before the onnxruntime gem's, which the rest of the program may still use.
  module OnnxRuntime
    include ::OnnxRuntime

    InferenceSession = TensorStreamRs::InformersAdapter::Session
  end

  FeatureExtractionPipeline.prepend(TensorStreamRs::InformersAdapter::FeatureExtraction)
  RerankingPipeline.prepend(TensorStreamRs::InformersAdapter::Reranking)
end
