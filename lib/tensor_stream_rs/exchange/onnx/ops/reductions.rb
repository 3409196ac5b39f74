# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # ONNX's reductions and running sums.
    class Call
      {
        ReduceSum: ->(x, reduce) { reduce.call(:sum, x) },
        ReduceMean: ->(x, reduce) { reduce.call(:mean, x) },
        ReduceProd: ->(x, reduce) { reduce.call(:prod, x) },
        ReduceMax: ->(x, reduce) { reduce.call((x.dtype == :boolean) ? :reduce_any : :reduce_max, x) },
        ReduceMin: ->(x, reduce) { reduce.call((x.dtype == :boolean) ? :reduce_all : :reduce_min, x) },
        ReduceL1: ->(x, reduce) { reduce.call(:sum, x.map(:abs, x)) },
        ReduceSumSquare: ->(x, reduce) { reduce.call(:sum, x * x) },
        ReduceL2: ->(x, reduce) { x.in_floats { |real| x.map(:sqrt, reduce.call(:sum, real * real)) } },
        ReduceLogSum: ->(x, reduce) { x.in_floats { |real| x.map(:log, reduce.call(:sum, real)) } }
      }.each do |name, formula|
        define name.to_s do |x, given = nil, axes: nil, keepdims: 1, noop_with_empty_axes: 0|
          along = reduced_axes(given, axes, noop_with_empty_axes)
          formula.call(x, ->(operation, terms) { terms.reduce(operation, along, keepdims: keepdims == 1) })
        end
      end

      define "ReduceLogSumExp" do |x, given = nil, axes: nil, keepdims: 1, noop_with_empty_axes: 0|
        along = reduced_axes(given, axes, noop_with_empty_axes)
        x.in_floats do |real|
          total = log_sum_exp(real, along).reduce(:+)
          keepdims.zero? ? total.reduce(:sum, along) : total
        end
      end

      {ArgMax: :max, ArgMin: :min}.each do |name, kind|
        define name.to_s do |x, axis: 0, keepdims: 1, select_last_index: 0|
          found = op(:index_reduce, select_last_index.zero? ? x : op(:reverse, x, [axis]), [axis], kind:, keepdims: keepdims == 1)
          select_last_index.zero? ? found : length(x, axis) - 1 - found
        end
      end

      {CumSum: :cumsum, CumProd: :cumprod}.each do |name, operation|
        define name.to_s do |x, axis, exclusive: 0, reverse: 0|
          op(operation, x, axis: axis.scalar.known || axis.scalar, exclusive: exclusive == 1, reverse: reverse == 1)
        end
      end

      # As the largest term and the rest. The rest keeps its digits when it is tiny, as a confident prediction's loss is.
      def log_sum_exp(x, axes)
        largest = map(:stop_gradient, x.reduce(:reduce_max, axes, keepdims: true).then { |top| where(map(:is_finite, top), top, 0) })
        tops = map(:equal, x, largest).cast(x.dtype)
        others, count = (map(:exp, x - largest) - tops).reduce(:sum, axes, keepdims: true), tops.reduce(:sum, axes, keepdims: true)
        [largest, map(:log1p, others + (count - 1))]
      end

      def log_softmax(x, axis) = log_sum_exp(x, [axis]).reduce(x, :-)

      def reduced_axes(given, axes, noop_if_empty)
        along = listed(given, axes)
        raise Unsupported, "a list of axes of unknown length" if along.is_a?(Value) && !along.dims&.all?

        (along.nil? || along == []) ? ([] if noop_if_empty == 1) : along
      end
    end
  end
end
