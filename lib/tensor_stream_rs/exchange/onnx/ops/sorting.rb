# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # TopK and Unique.
      class Sorting < Importer
        include Shared::Loops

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
        # With an axis, it compares whole slices.
        define "Unique" do |x, axis: nil, sorted: 1|
          entries = axis ? x : x.reshape([-1])
          keys = axis ? lexicographic_ranks(x.move_axis(axis, 0)) : entries
          first_positions, inverse = distinct(keys, sorted == 1)
          counts = op(:gather_grad, op(:ones_like, inverse), inverse, first_positions.shape, axis: 0)
          [entries.take(axis || 0, first_positions), first_positions, inverse, counts]
        end

        private

        # Of a vector: where each distinct value first occurs, and which of them each element is.
        def distinct(keys, sorted)
          found = outputs(:unique, 2, keys)
          first_positions = found.fetch(0)
          inverse = found.fetch(1)
          return [first_positions, inverse] unless sorted

          order = op(:argsort, keys.take(0, first_positions), axis: 0).cast(:int64)
          [first_positions.take(0, order), op(:invert_permutation, order).take(0, inverse)]
        end

        def ranks(keys) = distinct(keys, true).last

        # A number for each slice along the first axis, which orders them as words are. Each column refines the order.
        def lexicographic_ranks(x)
          count = x.size(0)
          columns = x.reshape([count, product(x.sizes.drop(1))]).transpose([1, 0])
          outcome = iterate([Value.from(0).expand([count])], sequences: [columns]) do |state, rows|
            Iteration.new(state: [ranks(state.fetch(0) * count + ranks(rows.fetch(0)))], stacked: [])
          end
          outcome.state.fetch(0)
        end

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
