# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # Layers that are applied in turn.
    class Sequential < Layer
      # @return [Hash{String => Layer}] by their names, or else their positions
      attr_reader :layers

      # @param layers [Array<Layer, Symbol, #call>] anything but a layer is an {Activation}
      def initialize(*layers, name: nil)
        super(name:)
        @order = layers.flatten.map { |layer| layer.is_a?(Layer) ? layer : Activation.new(layer) }
        @layers = by_key(@order)
        refuse("has two layers of one name") if @layers.values.uniq.size < @order.uniq.size
      end

      # @param key [Integer, String, Symbol] a position or a name
      # @return [Layer]
      def [](key)
        layer = key.is_a?(Integer) ? @order[key] : layers[key.to_s]
        layer || refuse("has no layer #{key.inspect}")
      end

      # @return [TensorStream::Tensor]
      def call(input)
        @order.reduce(input) { |value, layer| layer.call(value) }
      end

      private

      def by_key(layers)
        layers.each_with_index.to_h { |layer, position| [layer.name || position.to_s, layer] }.freeze
      end
    end
  end
end
