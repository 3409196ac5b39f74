# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Writers
      # Comparisons, boolean ops and `where`.
      class Logic < Writer
        {
          equal: "Equal", less: "Less", less_equal: "LessOrEqual", greater: "Greater", greater_equal: "GreaterOrEqual"
        }.each do |operation, op|
          define(operation) { |a, b| predicate(op, *promoted(a, b)) }
        end

        {logical_and: "And", logical_or: "Or", logical_not: "Not"}.each do |operation, op|
          define(operation) { |*operands| onnx(op, *operands.map { |x| cast(x, :boolean) }) }
        end

        define(:not_equal) { |a, b| onnx("Not", predicate("Equal", *promoted(a, b))) }
        define(:is_nan) { |x| predicate("IsNaN", float(x)) }
        define(:is_finite) { |x| predicate("Less", onnx("Abs", float(x)), Float::INFINITY) }

        define :where, :select do |condition, if_true, if_false|
          flags = cast(condition, :boolean)
          next true_coordinates(flags) unless if_true

          a, b = promoted(if_true, if_false)
          flags = spread_over_rows(flags, a, b) if may_pick_rows?(flags, a, b)
          where(flags, a, b)
        end

        private

        def true_coordinates(flags)
          onnx("Transpose", onnx("NonZero", flags, type: :int64), perm: [1, 0])
        end

        def may_pick_rows?(flags, a, b)
          may_be_vector = [nil, 1].include?(flags.rank)
          may_be_vector && ![a.rank, b.rank].all?(0..1)
        end

        # In TensorStream, a vector of flags that is as long as the values' first axis picks rows. This reshapes such
        # a vector so that ONNX's broadcasting does the same. The lengths are compared in the run.
        def spread_over_rows(flags, a, b)
          result_shape = shape_of(onnx("Expand", a, shape_of(b)))
          flags_shape = shape_of(flags)
          row_count = onnx("ReduceSum", onnx("Slice", result_shape, [0], [1]), keepdims: 1)
          is_vector = predicate("Equal", shape_of(flags_shape), [1])
          picks_rows = onnx("And", is_vector, predicate("Equal", row_count, onnx("Size", flags, type: :int64)))

          if flags.rank && a.rank && b.rank
            ones = [1] * ([a.rank!, b.rank!].max - 1)
            return onnx("Reshape", flags, where(picks_rows, term([-1, *ones]), term([*ones, -1])))
          end

          later_axes = onnx("Max", onnx("Sub", shape_of(result_shape), 1), 0)
          added_axes = where(picks_rows, later_axes, term([0]))
          onnx("Reshape", flags, vector([flags_shape, filled(1, :int64, added_axes)]), allowzero: 1)
        end
      end
    end
  end
end
