# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Writers
      # Gathers, scatters and slices.
      class Indexing < Writer
        # Picks a row of a tensor, or one output of a node that has several.
        define :index do |x, position|
          next gather(x, cast(position, :int64), 0) unless x.is_a?(Array)

          x.fetch(constant_value(position, "position")) { raise Unsupported, "ONNX has no such output" }
        end

        define :gather do |x, indices|
          gather(x, cast(indices, :int64), constant_value(options[:axis] || 0, "axis"))
        end

        define(:gather_nd) { |x, indices| onnx("GatherND", x, cast(indices, :int64)) }

        define :gather_along do |x, indices|
          onnx("GatherElements", x, cast(indices, :int64), axis: options[:axis] || -1)
        end

        define(:scatter_nd) { |indices, updates, shape| scattered_sums(cast(indices, :int64), updates, shape) }

        # An imported scatter that adds is made of this: a sum of rows into a table of zeros.
        define :gather_grad do |updates, positions, shape|
          raise Unsupported, "it sums along an inner axis" unless constant_value(options[:axis] || 0, "axis").zero?

          scattered_sums(row_coordinates(positions), updates, shape)
        end

        # Later parts overwrite earlier ones.
        define :dynamic_stitch do |*inputs|
          positions = inputs.first(inputs.size / 2)
          parts = promoted(*inputs.last(inputs.size / 2))
          last_row = onnx("ReduceMax", vector([-1, *positions]), keepdims: 1)
          first = parts.fetch(0)
          row_shape = onnx("Slice", shape_of(first), shape_of(shape_of(positions.fetch(0))), [Value::BEYOND_END])
          empty = blank(first.dtype, [onnx("Add", last_row, 1), row_shape])
          positions.zip(parts).reduce(empty) do |table, (rows, part)|
            onnx("ScatterND", table, row_coordinates(rows), part)
          end
        end

        define :invert_permutation do |order|
          positions = count_to(shape_of(order))
          cast(onnx("ScatterND", positions, row_coordinates(order), positions), order.dtype)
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

        # ONNX Runtime's ScatterND cannot add float16.
        def scattered_sums(coordinates, updates, shape)
          terms = (updates.dtype == :float16) ? cast(updates, :float32) : updates
          cast(onnx("ScatterND", blank(terms.dtype, shape), coordinates, terms, reduction: "add"), updates.dtype)
        end

        def row_coordinates(positions) = onnx("Unsqueeze", cast(positions, :int64), [-1])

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
