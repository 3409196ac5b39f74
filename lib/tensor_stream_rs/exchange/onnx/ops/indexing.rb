# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Ops that pick or place elements by index.
      class Indexing < Importer
        define "Gather" do |x, indices, axis: 0|
          lengths = gathered_items(x, indices)
          next lengths if lengths

          positions = indices.from_start(x.length(axis))
          next x.gather(axis, positions) if x.is_a?(Dequantized) && x.dims

          (positions.dims&.size == 1) ? x.take(axis, positions) : op(:gather, x, positions, axis:)
        end

        define "GatherElements" do |x, indices, axis: 0|
          positions = indices.from_start(x.size(axis))
          picked = op(:gather_along, cut_to(x, indices, x.axis(axis)), positions, axis:)
          picked.dims ? picked : op(:ensure_shape, picked, indices.dims.map { |length| length || -1 })
        end

        # The engine has no batch axes, so each coordinate gets its own position in the batch in front.
        define "GatherND" do |x, indices, batch_dims: 0|
          inner = coordinates(x, indices, batch_dims)
          next op(:gather_nd, x, inner) unless batch_dims.positive?

          one_coordinate = [*indices.sizes[...-1], 1]
          outer = Array.new(batch_dims.clamp(..x.rank + 1)) do |axis|
            positions_below(x.size(axis)).along(axis, indices).expand(one_coordinate)
          end
          op(:gather_nd, x, concat([*outer, inner], -1))
        end

        define "ScatterElements", "Scatter" do |x, indices, updates, axis: 0, reduction: "none"|
          scatter_rows(x.reshape([-1]), flat_positions(x, indices, axis), updates, reduction).reshape(x.shape)
        end

        # The indexed axes are flattened into one, of rows.
        define "ScatterND" do |x, indices, updates, reduction: "none"|
          indexed = x.sizes.take(coordinate_length(indices))
          row_shape = x.sizes.drop(indexed.size)
          row_count = product(indexed)
          positions = op(:gather_nd, positions_below(row_count).reshape(indexed), coordinates(x, indices, 0))
          scatter_rows(x.reshape([row_count, *row_shape]), positions, updates, reduction).reshape(x.shape)
        end

        define "NonZero" do |x|
          coordinates = op(:where, x.cast(:boolean))
          op(:ensure_shape, coordinates, [-1, x.rank]).transpose([1, 0])
        end

        define "Compress" do |x, condition, axis: nil|
          positions = op(:where, condition).reshape([-1])
          axis ? x.take(axis, positions) : x.reshape([-1]).take(0, positions)
        end

        # Each sequence back to front, but for what follows its length.
        define "ReverseSequence" do |x, lengths, batch_axis: 1, time_axis: 0|
          # Where the batch axis is once the time axis has moved to the front.
          moved_batch_axis = (batch_axis < time_axis) ? batch_axis + 1 : batch_axis
          time_major = x.move_axis(time_axis, 0).move_axis(moved_batch_axis, 1)
          reverse_steps(time_major, lengths).move_axis(1, moved_batch_axis).move_axis(0, time_axis)
        end

        private

        # Picking from a shape keeps the lengths that are known.
        # @return [Value, nil] nil if the elements or the indices are not at hand
        def gathered_items(x, indices)
          items = x.items
          return unless items && indices.constant && indices.rank <= 1

          picked = Array(indices.known).map { |position| items[position] }
          return unless picked.all?

          indices.rank.zero? ? picked.first : Value.vector(picked, x.dtype)
        end

        # Unlike {Building#range}, it relies on a length not being negative, which saves a node.
        def positions_below(length) = op(:range, 0, length, 1, bounded: true)

        # The part of `x` that has the lengths of `indices`, which may be shorter along every axis but one.
        def cut_to(x, indices, whole_axis)
          raise FormatError, "its indices and its input differ in rank" unless indices.rank == x.rank

          axes = (0...x.rank).to_a - [whole_axis]
          return x if axes.empty?

          op(:strided_slice, x, axes.map { 0 }, axes.map { |axis| indices.size(axis) }, nil, axis: axes)
        end

        def coordinate_length(indices)
          indices.dims&.last or raise Undetermined, "coordinates of unknown length"
        end

        # `indices` as coordinates that are not negative, in the axes of `x` from `first_axis` on.
        def coordinates(x, indices, first_axis)
          lengths = x.sizes[first_axis, coordinate_length(indices)]
          raise FormatError, "it has more batch axes than its input has axes" unless lengths

          indices.from_start(Value.vector(lengths))
        end

        # Where each of `indices` points in the flattened `x`.
        # Gathering each axis's offset from a range checks its bounds.
        def flat_positions(x, indices, indexed_axis)
          offsets = x.sizes.each_with_index.map do |size, axis|
            positions = if axis == x.axis(indexed_axis)
              indices.from_start(size)
            else
              positions_below(indices.size(axis)).along(axis, x)
            end
            stride = product(x.sizes.drop(axis + 1))
            op(:gather, positions_below(size) * stride, positions, axis: 0)
          end
          offsets.reduce(:+)
        end

        def scatter_rows(rows, positions, updates, reduction)
          adds = choose(:reduction, reduction, {"none" => false, "add" => true})
          return rows + op(:gather_grad, updates, positions, rows.shape, axis: 0) if adds

          # In a stitch, later parts overwrite earlier ones.
          op(:dynamic_stitch, positions_below(rows.size(0)), positions, rows, updates, n: 2)
        end

        # @param x [Value] of shape [steps, batch, ...]
        def reverse_steps(x, lengths)
          steps = positions_below(x.size(0)).unsqueeze([1])
          ends = lengths.cast(:int64).unsqueeze([0])
          source_steps = where(steps < ends, ends - 1 - steps, steps)
          rows = x.reshape([x.size(0) * x.size(1), *x.sizes.drop(2)])
          op(:gather, rows, source_steps * x.size(1) + positions_below(x.size(1)), axis: 0)
        end
      end
    end
  end
end
