# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # The table that `summary` prints.
    # @api private
    module Summary
      HEADINGS = %w[Layer Kind Output Parameters].freeze

      class << self
        # @return [Array<String>] its lines
        def of(root)
          layers = Tree.layers(root)
          # A root that only holds other layers needs no row.
          layers.delete("") if root.own_weights.empty? && root.layers.any?
          rows = layers.map { |path, layer| row(path, layer) }
          [*aligned([HEADINGS, *rows]), totals(root)]
        end

        # @return [String] the number of their elements, with commas between thousands
        def count(weights)
          elements = weights.sum { |weight| weight.shape.reduce(1, :*) }
          elements.to_s.gsub(/\B(?=(\d{3})+\z)/, ",")
        end

        private

        def row(path, layer)
          kind = layer.class.name.to_s.split("::").last.to_s
          output = layer.output_shape&.inspect || "?"
          [path, kind, output, count(layer.own_weights.values)]
        end

        # The last column, of numbers, is aligned to the right.
        def aligned(rows)
          widths = rows.transpose.map { |column| column.map(&:size).max }
          rows.map { |cells| format("%-*s  %-*s  %-*s  %*s", *widths.zip(cells).flatten) }
        end

        def totals(root)
          weights = Tree.weights(root).values
          "#{count(weights)} parameters, #{count(weights.select(&:trainable?))} trainable"
        end
      end
    end
  end
end
