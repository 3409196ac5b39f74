# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Which of a net's layers and weights are frozen, as paths.
    Freezing = Struct.new(:layers, :weights)

    class Freezing
      def self.of(net)
        layers = Layers::Tree.layers(net).reject { |_, layer| layer.trainable? }
        weights = Layers::Tree.weights(net).select { |_, weight| weight.learned? && !weight.trainable? }
        new(layers.keys, weights.keys)
      end

      def apply(net)
        frozen_layers = layers.to_set
        frozen_weights = weights.to_set
        Layers::Tree.layers(net).each { |path, layer| layer.train_own(!frozen_layers.include?(path)) }
        Layers::Tree.weights(net).each { |path, weight| weight.trainable = !frozen_weights.include?(path) }
      end
    end
  end
end
