# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    # {Builder}'s cumulative sum. The gradient of `cumprod` needs one that the Ruby evaluator can run too, and
    # TensorStream has no `cumsum`, so this one is made of matrix products.
    #
    # Multiplying a row by a triangular matrix of ones gives its running sums, but that matrix has n² elements. So the
    # row is cut into about √n blocks of √n. One product sums within each block, and another sums the blocks before it.
    module RunningSums
      # Running sums along `axis`.
      def running_sums(tensor, axis, exclusive:, reverse:)
        summed_axis = reshape(positive_axis(axis, tensor), [1])
        other_axes = output(op(:setdiff1d, range(rank(tensor)), summed_axis, index_dtype: :int32), 0)
        order = op(:concat, 0, other_axes, summed_axis)
        axis_last = op(:transpose, tensor, order)

        row_length = length(tensor, axis)
        row_count = floor_div(size(tensor), max(row_length, 1))
        rows = reshape(axis_last, [row_count, row_length])
        sums = running_sums_of_rows(rows, row_length, exclusive, reverse)

        op(:transpose, reshape_like(sums, axis_last), op(:invert_permutation, order))
      end

      private

      def running_sums_of_rows(rows, row_length, exclusive, reverse)
        # Pad each row to side * side elements, and cut it into `side` blocks.
        root = op(:sqrt, cast(row_length, :float64))
        side = add(cast(root, :int32), 1)
        padding = sub(square(side), row_length)
        margins = reshape(op(:stack, 0, 0, 0, padding), [2, 2])
        blocks = reshape(op(:pad, rows, margins), [-1, side])

        # A triangle has a 1 at [from, to] if the element at `from` counts towards the sum at `to`.
        row_numbers = op(:tile, reshape(range(side), [-1, 1]), op(:stack, 1, side))
        column_numbers = op(:transpose, row_numbers, [1, 0])
        from = reverse ? column_numbers : row_numbers
        to = reverse ? row_numbers : column_numbers
        strict_triangle = cast(less(from, to), rows.data_type)
        triangle = exclusive ? strict_triangle : cast(less_equal(from, to), rows.data_type)

        within_blocks = op(:mat_mul, blocks, triangle)
        block_totals = reshape(sum(blocks, [1]), [-1, side])
        earlier_blocks = reshape(op(:mat_mul, block_totals, strict_triangle), [-1, 1])
        padded_sums = reshape(add(within_blocks, earlier_blocks), [-1, square(side)])
        op(:strided_slice, padded_sums, [0, 0], shape(rows), [1, 1])
      end
    end
  end
end
