# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Ops that rearrange, cut, join or index tensors.
    class Writer
      define(:shape) { |x| declared(shape_of(x)) }
      define(:shape_n) { |*inputs| inputs.map { |x| declared(shape_of(x)) } }
      define(:size) { |x| declared(onnx("Size", x, type: :int64)) }
      define(:rank) { |x| declared(onnx("Size", shape_of(x))) }

      define(:reshape) do |x, shape|
        list(shape).then { |sizes| onnx("Reshape", x, sizes, allowzero: (1 unless options[:copy_zeros] || sizes.constant&.to_a&.none?(0))) }
      end
      define(:expand_dims) { |x, axes| onnx("Unsqueeze", x, list(axes || 0)) }
      define(:squeeze) { |x| onnx("Squeeze", x, (list(options[:axis]) unless [nil, []].include?(options[:axis]))) }
      define(:transpose) do |x, order|
        onnx("Transpose", x, perm: order && fixed(order, "order").then { |axes| axes.map { |axis| axis % axes.size } })
      end
      define(:broadcast_to) { |x, shape| onnx("Expand", x, list(shape)) }
      define(:tile) { |x, times| onnx("Tile", x, list(times)) }

      define :reverse do |x, axes|
        count = Array(fixed(axes, "axis")).size
        count.zero? ? x : onnx("Slice", x, [-1] * count, [-Value::FAR] * count, list(axes), [-1] * count)
      end

      define :pad do |x, margins|
        mode = {"CONSTANT" => "constant", "REFLECT" => "reflect"}.fetch((options[:mode] || "CONSTANT").to_s.upcase) do |other|
          raise Unsupported, "ONNX has no #{other} padding"
        end
        onnx("Pad", x, margins.constant ? margins.constant.to_a.transpose.flatten : list(onnx("Transpose", margins, perm: [1, 0])), mode:)
      end

      define(:concat) { |axis, *parts| join(parts, axis) }
      define(:concat_v2) { |*inputs| (inputs.first.rank == 0) ? join(inputs.drop(1), inputs.first) : join(inputs[...-1], inputs.last) }

      define :stack do |*parts|
        axis = fixed(options[:axis] || 0, "axis")
        onnx("Concat", *promoted(*parts).map { |part| onnx("Unsqueeze", part, [axis]) }, axis:)
      end

      define :split do |x, sizes, along|
        axis, listed = fixed(along, "axis"), sizes.constant&.to_a
        next onnx("Split", x, axis:, num_outputs: listed, type: [x.dtype] * listed) if listed.is_a?(Integer)

        count = sizes.dims&.first or raise Unsupported, "its number of parts is unknown"
        onnx("Split", x, list(sizes), axis:, type: [x.dtype] * count)
      end

      define :unstack do |x|
        axis = options[:axis] || 0
        count = options[:num] || x.dims&.at(axis) or raise Unsupported, "its number of parts is unknown"
        Array.new(count) { |position| onnx("Gather", x, position, axis:) }
      end

      define :index do |x, at|
        if x.is_a?(Array)
          x.fetch(fixed(at, "position")) { raise Unsupported, "ONNX has no such output" }
        else
          onnx("Gather", x, cast(at, :int64), axis: 0)
        end
      end

      define(:gather) { |x, indices| onnx("Gather", x, cast(indices, :int64), axis: fixed(options[:axis] || 0, "axis")) }
      define(:gather_nd) { |x, indices| onnx("GatherND", x, cast(indices, :int64)) }
      define(:gather_along) { |x, indices| onnx("GatherElements", x, cast(indices, :int64), axis: options[:axis] || -1) }

      define :scatter_nd do |indices, updates, shape|
        onnx("ScatterND", filled(0, updates.dtype, shape), cast(indices, :int64), updates, reduction: "add")
      end

      define :slice do |x, firsts, counts|
        firsts, counts = list(firsts), list(counts || options[:size])
        onnx("Slice", x, firsts, choose(test("Less", counts, 0), term(Value::FAR), onnx("Add", firsts, counts)))
      end

      define :strided_slice do |x, firsts, limits, steps|
        firsts = list(firsts)
        limits = list(limits)
        axes = options[:axis] && list(options[:axis])
        steps &&= list(steps)
        may_start_outside = steps && !all_known_in?(steps, 1..) && !all_known_in?(firsts, -1..)
        limits = backward_limits(x, firsts, limits, axes, steps) if may_start_outside
        onnx("Slice", x, firsts, limits, axes, steps)
      end

      private

      def all_known_in?(numbers, range) = numbers.constant&.to_a&.all?(range)

      # A backward slice that starts before the first element is empty. ONNX's takes that element, unless it also ends at 0.
      def backward_limits(x, firsts, limits, axes, steps)
        lengths = onnx("Gather", shape_of(x), axes || count_to(shape_of(firsts)))
        empty = onnx("And", test("Less", steps, 0), test("Less", firsts, onnx("Neg", lengths)))
        choose(empty, term(0), limits)
      end

      # As in the engine, `[]` joins tensors of any rank.
      def join(parts, axis)
        parts = parts.reject { |part| part.dims == [0] } if parts.any? { |part| part.rank.to_i > 1 }
        onnx("Concat", *promoted(*parts), axis: fixed(axis, "axis"))
      end
    end
  end
end
