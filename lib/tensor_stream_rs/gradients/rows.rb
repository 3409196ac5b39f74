# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    # {Builder}'s helpers for rules that send gradients back to the rows or elements that an op picked.
    module Rows
      # Zeros like `input`, with `grad` added at `indices` along `axis`.
      def scatter(grad, indices, input, axis: 0)
        op(:gather_grad, grad, indices, shape(input), axis: axis)
      end

      # Zeros like `input`, with each element of `grad` added at its row-major position in `positions`.
      def scatter_elements(grad, positions, input)
        flat_shape = reshape(size(input), [1])
        flat = op(:gather_grad, grad, positions, flat_shape, axis: 0)
        reshape_like(flat, input)
      end

      # Each element's row-major position, in the shape of `tensor`.
      def positions(tensor)
        reshape_like(range(size(tensor)), tensor)
      end

      private

      # Among the terms of a sum, joins the gradients of `x[0]`, `x[1]`, ... into one scatter.
      # Each of them would otherwise be as large as `x`.
      def merge_row_scatters(terms)
        return terms if terms.size < 2

        single_rows, others = terms.partition { |term| ScatteredRows.single_row?(term.op) }
        by_table_shape = single_rows.group_by { |scatter| scatter.inputs[2] }
        others + by_table_shape.map { |table_shape, scatters| join_scatters(scatters, table_shape) }
      end

      def join_scatters(scatters, table_shape)
        return scatters[0] if scatters.size == 1

        rows = op(:stack, *scatters.map { |scatter| scatter.inputs[0] })
        indices = op(:stack, *scatters.map { |scatter| scatter.inputs[1] })
        op(:gather_grad, rows, indices, table_shape, axis: 0)
      end
    end
  end
end
