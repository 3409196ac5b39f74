# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # The result of a ZipMap. In the graph it stays a matrix, with a column for each label.
      class LabeledRows < Value
        def initialize(rows, labels)
          super(rows.dtype, rows.dims) { rows.node } # steep:ignore
          @columns = labels.each_with_index.to_h
        end

        # @param rows [Array<Array<Float>>]
        # @return [Array<Hash>]
        def hashes(rows)
          rows.map { |row| @columns.transform_values { |column| row.fetch(column) } }
        end
      end
    end
  end
end
