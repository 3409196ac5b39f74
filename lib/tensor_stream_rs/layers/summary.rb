# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # The table that `summary` prints.
    # @api private
    module Summary
      def self.of(root)
        rows = Tree.layers(root).reject { |path, layer| path.empty? && layer.own_weights.empty? && layer.layers.any? }.map do |path, layer|
          [path, layer.class.name.to_s.split("::").last.to_s, layer.output_shape&.inspect || "?", count(layer.own_weights.values)]
        end
        rows.unshift(["Layer", "Kind", "Output", "Parameters"])
        widths = rows.transpose.map { |column| column.map(&:size).max }
        weights = Tree.weights(root).values
        total = "#{count(weights)} parameters, #{count(weights.select(&:trainable?))} trainable"
        [*rows.map { |row| format("%-*s  %-*s  %-*s  %*s", *widths.zip(row).flatten) }, total]
      end

      def self.count(weights) = weights.sum { |weight| weight.shape.reduce(1, :*) }.to_s.gsub(/\B(?=(\d{3})+\z)/, ",")
    end
  end
end
