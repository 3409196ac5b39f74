# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # Finds the layers inside a layer.
    # @api private
    module Tree
      # Adds the layers in an instance variable's value to `found`, by their keys.
      def self.collect(value, key, found)
        case value
        when Layer
          found[key] = value
        when Hash
          value.each { |name, item| collect(item, "#{key}/#{name}", found) }
        when Array
          return if plain_data?(value)

          value.each_with_index { |item, index| collect(item, "#{key}/#{index}", found) }
        end
      end

      # Yields each layer once, with its first path and the layer that holds it there.
      def self.walk(layer, path = "", owner = nil, seen = Set.new.compare_by_identity, &block)
        return unless seen.add?(layer)

        yield layer, path, owner
        layer.layers.each { |key, inner| walk(inner, join(path, key), layer, seen, &block) }
      end

      # Each layer by its path. That of `root` is empty.
      def self.layers(root)
        found = {}
        walk(root) { |layer, path, _owner| found[path] = layer }
        found
      end

      # Each weight by its path, such as "encoder/0/kernel".
      def self.weights(root)
        found = {}
        walk(root) do |layer, path, _owner|
          layer.own_weights.each { |name, weight| found[join(path, name)] = weight }
        end
        found
      end

      def self.join(path, name) = path.empty? ? name : "#{path}/#{name}"

      # An Array that starts with a number or a String, such as a vocabulary, is taken to hold no layers.
      def self.plain_data?(array) = (array.first in Numeric | String)
    end
  end
end
