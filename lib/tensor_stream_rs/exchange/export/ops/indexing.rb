# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Writers
      # Gathers, scatters and slices.
      class Indexing < Writer
        # Picks a row of a tensor, or one output of a node that has several.
        define :index do |x, position|
          next onnx("Gather", x, cast(position, :int64), axis: 0) unless x.is_a?(Array)

          x.fetch(constant_value(position, "position")) { raise Unsupported, "ONNX has no such output" }
        end

        define :gather do |x, indices|
          onnx("Gather", x, cast(indices, :int64), axis: constant_value(options[:axis] || 0, "axis"))
        end

        define(:gather_nd) { |x, indices| onnx("GatherND", x, cast(indices, :int64)) }

        define :gather_along do |x, indices|
          onnx("GatherElements", x, cast(indices, :int64), axis: options[:axis] || -1)
        end

        define :scatter_nd do |indices, updates, shape|
          zeros = filled(0, updates.dtype, shape)
          onnx("ScatterND", zeros, cast(indices, :int64), updates, reduction: "add")
        end

        define :reverse do |x, axes|
          count = Array(constant_value(axes, "axis")).size
          next x if count.zero?

          onnx("Slice", x, [-1] * count, [-Value::BEYOND_END] * count, int64_list(axes), [-1] * count)
        end

        # A negative count takes the rest of the axis.
        define :slice do |x, starts, counts|
          starts = int64_list(starts)
          counts = int64_list(counts || options[:size])
          ends = where(predicate("Less", counts, 0), term(Value::BEYOND_END), onnx("Add", starts, counts))
          onnx("Slice", x, starts, ends)
        end

        define :strided_slice do |x, starts, ends, steps|
          starts = int64_list(starts)
          ends = int64_list(ends)
          axes = options[:axis] && int64_list(options[:axis])
          steps &&= int64_list(steps)
          may_start_outside = steps && !all_known_in?(steps, 1..) && !all_known_in?(starts, -1..)
          ends = backward_ends(x, starts, ends, axes, steps) if may_start_outside
          onnx("Slice", x, starts, ends, axes, steps)
        end

        private

        def all_known_in?(numbers, range)
          numbers.constant&.to_a&.all?(range)
        end

        # A backward slice that starts before the first element is empty.
        # ONNX's takes that element, unless it ends at 0.
        def backward_ends(x, starts, ends, axes, steps)
          lengths = onnx("Gather", shape_of(x), axes || count_to(shape_of(starts)))
          empty = onnx("And", predicate("Less", steps, 0), predicate("Less", starts, onnx("Neg", lengths)))
          where(empty, term(0), ends)
        end
      end
    end
  end
end
