# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Reductions, running sums and sorting.
    class Writer
      {sum: "ReduceSum", prod: "ReduceProd", mean: "ReduceMean", reduce_max: "ReduceMax", reduce_min: "ReduceMin"}.each do |operation, op|
        define(operation) { |x, axes| reduce(op, x, axes) }
      end

      define(:reduce_any) { |x, axes| test("Greater", reduce("ReduceSum", cast(cast(x, :boolean), :int64), axes), 0) }
      define(:reduce_all) { |x, axes| test("Equal", reduce("ReduceSum", cast(onnx("Not", cast(x, :boolean)), :int64), axes), 0) }

      define(:variance) do |x, axes, mean|
        onnx("Sub", *floats(x, mean)).then { |gap| reduce("ReduceMean", onnx("Mul", gap, gap), axes, true) }
      end

      define(:argmax, :arg_max) { |x, axes| position("ArgMax", x, axes || options[:dimension] || 0) }
      define(:argmin, :arg_min) { |x, axes| position("ArgMin", x, axes || options[:dimension] || 0) }

      define :index_reduce do |x, axes|
        op = {max: "ArgMax", min: "ArgMin", abs_max: "ArgMax", abs_min: "ArgMin"}.fetch(options[:kind]) do |kind|
          raise Unsupported, "ONNX has no search for the #{kind}"
        end
        position(op, options[:kind].start_with?("abs") ? onnx("Abs", x) : x, axes || raise(Unsupported, "it has no axis"))
      end

      define :cumsum do |x, axis|
        onnx("CumSum", x, cast(term(axis || options[:axis] || 0), :int64), exclusive: flag(:exclusive), reverse: flag(:reverse))
      end

      define(:top_k) do |x, count|
        onnx("TopK", x, list(count), type: [x.dtype, :int64]).then { |values, order| [values, cast(order, :int32)] }
      end

      # ONNX Runtime has it for few integer types.
      define :unique do |x|
        wide = (x.float? || x.dtype == :string) ? x : cast(x, :int64)
        onnx("Unique", wide, sorted: 0, type: [wide.dtype, :int64, :int64]).drop(1)
      end

      define :argsort do |x|
        axis = options[:axis] || -1
        declared(onnx("TopK", x, onnx("Gather", shape_of(x), [axis]), axis:, largest: flag(:descending), type: [x.dtype, :int64]).last)
      end

      private

      def flag(key) = fixed(options[key], key) ? 1 : 0

      def reduce(op, x, axes, keep = flag(:keepdims) == 1 || flag(:keep_dims) == 1)
        onnx(op, x, axes && list(axes), keepdims: keep ? 1 : 0, noop_with_empty_axes: (1 if axes))
      end

      def position(op, x, axes)
        axis, *others = fixed(axes, "axis")
        raise Unsupported, "ONNX searches along one axis only" if axis.nil? || others.any?

        declared(onnx(op, (x.dtype == :boolean) ? cast(x, :int32) : x, axis:, keepdims: flag(:keepdims), type: :int64))
      end
    end
  end
end
