# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # TopK and Unique.
      class Sorting < Importer
        # The count is the attribute `k` before opset 10. The results are always sorted.
        define "TopK" do |x, given_count = nil, axis: -1, k: nil, largest: 1, sorted: 1|
          rows = x.move_axis(axis, -1)
          count = given_count ? given_count.scalar : k
          positions = largest.zero? ? smallest_positions(rows, count) : largest_positions(rows, count)
          positions = positions.cast(:int64).with_checked_rank(rows.rank)
          values = op(:gather_along, rows, positions, axis: -1).with_checked_rank(rows.rank)
          [values.move_axis(-1, axis), positions.move_axis(-1, axis)]
        end

        # The outputs: the distinct values, where each first occurs, which of them each element is, and their counts.
        define "Unique" do |x, sorted: 1|
          flat = x.reshape([-1])
          found = outputs(:unique, 2, flat)
          first_positions = found.fetch(0)
          inverse = found.fetch(1)
          if sorted == 1
            order = op(:argsort, flat.take(0, first_positions), axis: 0).cast(:int64)
            first_positions = first_positions.take(0, order)
            inverse = op(:invert_permutation, order).take(0, inverse)
          end
          counts = op(:gather_grad, op(:ones_like, inverse), inverse, first_positions.shape, axis: 0)
          [flat.take(0, first_positions), first_positions, inverse, counts]
        end

        private

        def smallest_positions(rows, count)
          order = op(:argsort, rows, axis: -1)
          op(:slice, order, [0] * rows.rank, [*rows.sizes[...-1], count])
        end

        # The engine's `top_k` passes over a NaN, which ONNX Runtime and PyTorch rank first.
        def largest_positions(rows, count)
          rows = where(map(:is_nan, rows), Float::INFINITY, rows) if rows.float?
          outputs(:top_k, 2, rows, count).fetch(1)
        end
      end
    end
  end
end
