# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    # Helpers for rules that send gradients back to the rows or elements that an op picked.
    module Rows
      # Zeros like `input`, with `grad` added at `indices` along `axis`.
      def scatter(grad, indices, input, axis: 0) = op(:gather_grad, grad, indices, shape(input), axis: axis)

      # Zeros like `input`, with `grad` added at row-major `positions` of the same shape.
      def scatter_elements(grad, positions, input)
        reshape_like(op(:gather_grad, grad, positions, reshape(size(input), [1]), axis: 0), input)
      end

      # Each element's row-major position, in the shape of `tensor`.
      def positions(tensor) = reshape_like(range(size(tensor)), tensor)

      # Running sums along `axis`, made of TensorStream's own ops, which have no such thing. Each row is cut into about
      # √n blocks, so that the triangular matrices that do the summing are no larger than the row.
      def running_sums(tensor, axis, exclusive:, reverse:)
        last = reshape(positive_axis(axis, tensor), [1])
        order = op(:concat, 0, output(op(:setdiff1d, range(rank(tensor)), last, index_dtype: :int32), 0), last)
        moved = op(:transpose, tensor, order)
        count = length(tensor, axis)
        rows = reshape(moved, [floor_div(size(tensor), max(count, 1)), count])
        sums = blocked_sums(rows, count, exclusive, reverse)
        op(:transpose, reshape_like(sums, moved), op(:invert_permutation, order))
      end

      private

      def blocked_sums(rows, count, exclusive, reverse)
        side = add(cast(op(:sqrt, cast(count, :float64)), :int32), 1)
        margins = reshape(op(:stack, 0, 0, 0, sub(square(side), count)), [2, 2])
        blocks = reshape(op(:pad, rows, margins), [-1, side])
        row = op(:tile, reshape(range(side), [-1, 1]), op(:stack, 1, side))
        column = op(:transpose, row, [1, 0])
        row, column = column, row if reverse
        before = cast(less(row, column), rows.data_type)
        within = op(:mat_mul, blocks, exclusive ? before : cast(less_equal(row, column), rows.data_type))
        carried = reshape(op(:mat_mul, reshape(sum(blocks, [1]), [-1, side]), before), [-1, 1])
        op(:strided_slice, reshape(add(within, carried), [-1, square(side)]), [0, 0], shape(rows), [1, 1])
      end

      # Joins the gradients of `x[0]`, `x[1]`, ... into one, which would otherwise each be as large as `x`.
      def merge_rows(terms)
        return terms if terms.size < 2

        single, others = terms.partition do |term|
          ScatteredRows.scatter?(term.op) && term.inputs[1].shape.ndims.eql?(0)
        end
        others + single.group_by { |term| term.inputs[2] }.map do |dims, group|
          next group.first if group.size == 1

          grads, indices = group.map { |term| term.inputs[0] }, group.map { |term| term.inputs[1] }
          op(:gather_grad, op(:stack, *grads), op(:stack, *indices), dims, axis: 0)
        end
      end
    end
  end
end
