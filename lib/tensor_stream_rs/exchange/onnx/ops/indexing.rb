# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # ONNX's ops that pick or place elements by index.
    class Call
      define "Gather" do |x, indices, axis: 0|
        if x.items && (indices.dims in [] | [Integer]) && indices.constant
          picked = Array(indices.known).map { |position| x.items[position] }
          next indices.rank.zero? ? picked.first : Value.vector(picked, x.dtype) if picked.all?
        end
        positions = indices.wrapped(length(x, axis))
        (positions.dims&.size == 1) ? x.take(axis, positions) : op(:gather, x, positions, axis:)
      end

      define "GatherElements" do |x, indices, axis: 0|
        x.reshape([-1]).then { |flat| op(:gather, flat, flat_positions(x, indices, axis), axis: 0) }
      end

      define "GatherND" do |x, indices, batch_dims: 0|
        coordinates = coordinates(x, indices, batch_dims)
        outer = (0...batch_dims).map { |axis| range(0, x.size(axis)).along(axis, indices).expand([*indices.sizes[...-1], 1]) }
        op(:gather_nd, x, outer.empty? ? coordinates : concat([*outer, coordinates], -1))
      end

      define "ScatterElements", "Scatter" do |x, indices, updates, axis: 0, reduction: "none"|
        scattered(x.reshape([-1]), flat_positions(x, indices, axis), updates, reduction).reshape(x.shape)
      end

      define "ScatterND" do |x, indices, updates, reduction: "none"|
        outer, inner = x.sizes.partition.with_index { |_, axis| axis < depth(indices) }
        positions = op(:gather_nd, range(0, product(outer)).reshape(outer), coordinates(x, indices, 0))
        scattered(x.reshape([product(outer), *inner]), positions, updates, reduction).reshape(x.shape)
      end

      define("NonZero") { |x| op(:ensure_shape, op(:where, x.cast(:boolean)), [-1, x.rank]).transpose([1, 0]) }

      define "Compress" do |x, condition, axis: nil|
        positions = op(:where, condition).reshape([-1])
        axis ? x.take(axis, positions) : x.reshape([-1]).take(0, positions)
      end

      define "TopK" do |x, count = nil, axis: -1, k: nil, largest: 1, sorted: 1|
        rows, count = x.move_axis(axis, -1), count ? count.scalar : k
        order = if largest.zero?
          op(:slice, op(:argsort, rows, axis: -1), rows.dims.map { 0 }, [*rows.sizes[...-1], count])
        else
          outputs(:top_k, 2, nan_largest(rows), count).last
        end
        order = op(:ensure_shape, order.cast(:int64), rows.dims.map { -1 })
        [op(:ensure_shape, op(:gather_along, rows, order, axis: -1), rows.dims.map { -1 }), order].map { |result| result.move_axis(-1, axis) }
      end

      define "Unique" do |x, sorted: 1|
        flat = x.reshape([-1])
        found = outputs(:unique, 2, flat)
        firsts, numbers = found.fetch(0), found.fetch(1)
        if sorted == 1
          order = op(:argsort, flat.take(0, firsts), axis: 0).cast(:int64)
          firsts, numbers = firsts.take(0, order), op(:invert_permutation, order).take(0, numbers)
        end
        [flat.take(0, firsts), firsts, numbers, op(:gather_grad, op(:ones_like, numbers), numbers, firsts.shape, axis: 0)]
      end

      define "ReverseSequence" do |x, lengths, batch_axis: 1, time_axis: 0|
        reversed(x, lengths, batch_axis, time_axis)
      end

      # The engine's `top_k` passes over a NaN, which ONNX Runtime and PyTorch rank first.
      def nan_largest(x) = x.float? ? where(map(:is_nan, x), Float::INFINITY, x) : x

      def length(x, axis) = x.dims ? x.size(axis) : op(:index, x.shape, axis)

      def depth(indices) = indices.dims&.last || raise(Unsupported, "coordinates of unknown length")

      def coordinates(x, indices, first_axis) = indices.wrapped(Value.vector(x.sizes[first_axis, depth(indices)]))

      # Where each of `indices` points in the flattened `x`. Picking from a range is what checks their bounds.
      def flat_positions(x, indices, axis)
        x.sizes.each_with_index.map do |size, at|
          own = (at == x.axis(axis)) ? indices.wrapped(size) : range(0, indices.size(at)).along(at, x)
          op(:gather, range(0, size) * product(x.sizes.drop(at + 1)), own, axis: 0)
        end.reduce(:+)
      end

      def scattered(rows, positions, updates, reduction)
        if choose(:reduction, reduction, "none" => false, "add" => true)
          return rows + op(:gather_grad, updates, positions, rows.shape, axis: 0)
        end

        op(:dynamic_stitch, range(0, rows.size(0)), positions, rows, updates, n: 2)
      end

      # Each sequence back to front, but for what follows its length.
      def reversed(x, lengths, batch_axis, time_axis)
        times, ends = range(0, x.size(time_axis)).unsqueeze([1]), lengths.cast(:int64).unsqueeze([0])
        sources = where(times < ends, ends - 1 - times, times)
        steps = x.move_axis(time_axis, 0).then { |moved| moved.move_axis((batch_axis < time_axis) ? batch_axis + 1 : batch_axis, 1) }
        rows = steps.reshape([steps.size(0) * steps.size(1), *steps.sizes.drop(2)])
        turned = op(:gather, rows, sources * steps.size(1) + range(0, steps.size(1)), axis: 0)
        turned.move_axis(1, (batch_axis < time_axis) ? batch_axis + 1 : batch_axis).move_axis(0, time_axis)
      end
    end
  end
end
