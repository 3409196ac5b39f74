# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # Finds the layers inside a layer.
    # @api private
    module Tree
      def self.collect(value, key, found)
        case value
        when Layer then found[key] = value
        when Array then value.each_with_index { |item, at| collect(item, "#{key}/#{at}", found) } unless value.first in Numeric | String
        when Hash then value.each { |name, item| collect(item, "#{key}/#{name}", found) }
        end
      end

      # Each layer once, by its first path. That of `root` is empty.
      def self.layers(root) = paths(root).to_h { |layer, path| [path, layer] }

      def self.paths(layer, path = "", found = {}.compare_by_identity)
        return found if found.key?(layer)

        found[layer] = path
        layer.layers.each { |key, inner| paths(inner, join(path, key), found) }
        found
      end

      def self.weights(root)
        layers(root).flat_map { |path, layer| layer.own_weights.map { |name, weight| [join(path, name), weight] } }.to_h
      end

      def self.join(path, name) = path.empty? ? name : "#{path}/#{name}"
    end
  end
end
