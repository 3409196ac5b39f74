# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Writers
      # Reductions, running sums and sorting.
      class Reductions < Writer
        SEARCHES = {max: "ArgMax", min: "ArgMin", abs_max: "ArgMax", abs_min: "ArgMin"}.freeze

        {
          sum: "ReduceSum", prod: "ReduceProd", mean: "ReduceMean", reduce_max: "ReduceMax", reduce_min: "ReduceMin"
        }.each do |operation, op|
          define(operation) { |x, axes| reduce(op, x, axes, keepdims:) }
        end

        define :reduce_any do |x, axes|
          predicate("Greater", count_true(cast(x, :boolean), axes), 0)
        end

        define :reduce_all do |x, axes|
          predicate("Equal", count_true(onnx("Not", cast(x, :boolean)), axes), 0)
        end

        define :variance do |x, axes, mean|
          deviation = onnx("Sub", *floats(x, mean))
          reduce("ReduceMean", onnx("Mul", deviation, deviation), axes, keepdims: 1)
        end

        define(:argmax, :arg_max) { |x, axes| search("ArgMax", x, axes || options[:dimension] || 0) }
        define(:argmin, :arg_min) { |x, axes| search("ArgMin", x, axes || options[:dimension] || 0) }

        define :index_reduce do |x, axes|
          kind = options[:kind]
          op = SEARCHES.fetch(kind) { raise Unsupported, "ONNX has no search for the #{kind}" }
          raise Unsupported, "it has no axis" unless axes

          x = onnx("Abs", x) if kind.start_with?("abs")
          search(op, x, axes)
        end

        define :cumsum do |x, axis|
          along = cast(term(axis || options[:axis] || 0), :int64)
          onnx("CumSum", x, along, exclusive: flag(:exclusive), reverse: flag(:reverse))
        end

        define :top_k do |x, count|
          values, indices = onnx_outputs("TopK", x, int64_list(count), types: [x.dtype, :int64])
          [values, cast(indices, :int32)]
        end

        define :unique do |x|
          # ONNX Runtime has Unique for few integer types.
          x = cast(x, :int64) unless x.float? || x.dtype == :string
          _values, first_positions, inverse = onnx_outputs("Unique", x, sorted: 0, types: [x.dtype, :int64, :int64])
          [first_positions, inverse]
        end

        define :argsort do |x|
          axis = options[:axis] || -1
          count = onnx("Gather", shape_of(x), [axis])
          _values, order = onnx_outputs("TopK", x, count, axis:, largest: flag(:descending), types: [x.dtype, :int64])
          as_index_type(order)
        end

        private

        # The option has two spellings.
        def keepdims = [flag(:keepdims), flag(:keep_dims)].max

        def count_true(flags, axes)
          reduce("ReduceSum", cast(flags, :int64), axes, keepdims:)
        end

        def search(op, x, axes)
          axis, *others = constant_value(axes, "axis")
          raise Unsupported, "ONNX searches along one axis only" if axis.nil? || others.any?

          as_index_type(onnx(op, x, axis:, keepdims: flag(:keepdims), type: :int64))
        end
      end
    end
  end
end
