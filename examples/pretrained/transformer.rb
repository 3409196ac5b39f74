# frozen_string_literal: true

require_relative "hub"

module Pretrained
  # What the two models share. Weights go by their names in Hugging Face's checkpoints.
  class Transformer
    # Added to the score of a token that must not be seen. Softmax turns it into exactly zero.
    UNSEEN = -1e30

    def self.load(hub) = new(hub.config, hub.weights)

    # @param config [Hash] the model's config.json
    # @param tensors [Hash{String => TensorStreamRs::Tensor}]
    def initialize(config, tensors)
      self.class::ARCHITECTURE.each do |key, value|
        raise Error, "This needs a model whose #{key} is #{value}, not #{config[key].inspect}" unless config[key] == value
      end
      @config = config
      @tensors = tensors.transform_keys { |name| name.sub(/\A(bert|transformer)\./, "") }
      @constants = {}
      @session = ts.session
    end

    private

    def ts = TensorStream

    def setting(name) = @config.fetch(name) { raise Error, "The model's configuration has no #{name}" }

    def take(name) = @tensors.delete(name) { raise Error, "The model has no weights called #{name}" }.cast(:float32)

    # Under :tensorflow numerics, the constant shares the tensor's memory.
    def weight(name) = @constants[name] ||= ts.constant(take(name))

    def layer_norm(x, name) = ts.nn.layer_norm(x, weight("#{name}.weight"), weight("#{name}.bias"), epsilon:)

    # Queries, keys and values are [..., head, token, feature].
    def attend(queries, keys, values, mask, features)
      scores = ts.matmul(queries, keys, transpose_b: true) * features**-0.5 + mask
      ts.matmul(ts.nn.softmax(scores), values)
    end
  end
end
