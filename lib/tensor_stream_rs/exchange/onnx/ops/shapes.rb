# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # ONNX's ops that read a shape, or rearrange, cut or join tensors.
    class Call
      define "Shape" do |x, start: 0, end: Value::FAR|
        limit = binding.local_variable_get(:end)
        x.dims ? Value.vector(Inference::Dims.stride(x.rank, start, limit, 1).map { |axis| x.size(axis) }) : x.shape.slice(0, start, limit)
      end

      define("Size") { |x| x.dims ? product(x.sizes) : op(:size, x, out_type: :int64) }

      define "Reshape" do |x, shape, allowzero: 0|
        (shape.known == [-1] && x.items) ? x : op(:reshape, x, shape, copy_zeros: allowzero.zero?)
      end

      define("Flatten") { |x, axis: 1| flattened(x, axis) }

      define "Squeeze" do |x, given = nil, axes: nil|
        list = listed(given, axes)
        (list && list != []) ? x.squeeze(list) : op(:squeeze, x, axis: [])
      end

      define("Unsqueeze") { |x, given = nil, axes: nil| x.unsqueeze(listed(given, axes) || raise(FormatError, "it has no axes")) }

      define("Transpose") { |x, perm: nil| (perm || x.dims) ? x.transpose(perm || (0...x.rank).to_a.reverse) : op(:transpose, x) }

      define("Expand") { |x, shape| x.expand(shape) }

      define "Tile" do |x, repeats|
        op(:tile, x, repeats).then { |tiled| (tiled.dims || !x.dims) ? tiled : op(:ensure_shape, tiled, x.dims.map { -1 }) }
      end

      define("Concat") { |first, *others, axis:| concat([first, *others], axis) }

      define "Split" do |x, given = nil, axis: 0, split: nil, num_outputs: nil|
        sizes = listed(given, split)
        if sizes.nil? || sizes == []
          # The last part may be shorter.
          each = (length(x, axis) + (output_count - 1)) / output_count
          sizes = [*[each] * (output_count - 1), length(x, axis) - each * (output_count - 1)]
        end
        aligned(x) { |(stored), place| outputs(:split, output_count, stored, sizes, place.call(axis)) }
      end

      define "Slice" do |x, firsts = nil, limits = nil, along = nil, by = nil, starts: nil, ends: nil, axes: nil|
        firsts = listed(firsts, starts)
        along = listed(along, axes)
        steps = listed(by)
        firsts = clamped_starts(x, firsts, along) if steps && !all_known_in?(steps, 1..) && !all_known_in?(firsts, -1..)
        sliced(x, firsts, listed(limits, ends), along, steps)
      end

      define "DepthToSpace" do |x, blocksize:, mode: "DCR"|
        batch, channels, height, width = x.sizes
        depth = channels / (blocksize * blocksize)
        layouts = {"DCR" => [[blocksize, blocksize, depth], [0, 3, 4, 1, 5, 2]], "CRD" => [[depth, blocksize, blocksize], [0, 1, 4, 2, 5, 3]]}
        parts, order = choose(:mode, mode, layouts)
        x.reshape([batch, *parts, height, width]).transpose(order).reshape([batch, depth, height * blocksize, width * blocksize])
      end

      define "SpaceToDepth" do |x, blocksize:, mode: "DCR"|
        batch, channels, height, width = x.sizes
        rows, columns = height / blocksize, width / blocksize
        blocks = x.reshape([batch, channels, rows, blocksize, columns, blocksize])
        order = choose(:mode, mode, "DCR" => [0, 3, 5, 1, 2, 4], "CRD" => [0, 1, 3, 5, 2, 4])
        blocks.transpose(order).reshape([batch, channels * (blocksize * blocksize), rows, columns])
      end

      def all_known_in?(list, range) = list.is_a?(Array) && list.all?(range)

      # A backward slice that starts before the first element takes that element in ONNX, and nothing in the engine.
      def clamped_starts(x, firsts, along)
        firsts = Value.from(firsts).cast(:int64)
        axes = along ? Value.from(along).wrapped(x.shape.size(0)) : range(0, firsts.size(0))
        lengths = run("Gather", [x.shape, axes]).first
        listed(map(:max, firsts, -lengths))
      end

      # As NumPy slices. Each list is an Array if it is known, and otherwise a value.
      def sliced(x, firsts, limits, along, steps)
        if x.items && ([firsts, limits, steps || [1]] in [[Integer => first], [Integer => limit], [Integer => step]]) && step != 0
          return Value.vector(x.items.values_at(*Inference::Dims.stride(x.items.size, first, limit, step)), x.dtype)
        end
        return op(:strided_slice, x, firsts, limits, steps, axis: along) unless along.is_a?(Array)

        aligned(x) { |(stored), place| op(:strided_slice, stored, firsts, limits, steps, axis: along.map(&place)) }
      end

      def product(sizes) = sizes.reduce(:*) || Value.from(1)

      def flattened(x, axis)
        at = (axis == x.rank) ? axis : x.axis(axis)
        x.reshape([product(x.sizes.take(at)), product(x.sizes.drop(at))])
      end
    end
  end
end
