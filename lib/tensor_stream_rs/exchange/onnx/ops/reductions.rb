# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Reductions, searches and running sums.
      class Reductions < Importer
        include Shared::Statistics

        # The axes to reduce, which are nil for all, and whether to keep them.
        Reduction = Struct.new(:axes, :keepdims)

        # Defines an op with the inputs and attributes that all reductions have.
        # The axes are an attribute in old opsets.
        # @yieldparam x [Value]
        # @yieldparam reduction [Reduction]
        def self.define_reduction(op, &formula)
          define op do |x, given_axes = nil, axes: nil, keepdims: 1, noop_with_empty_axes: 0|
            chosen = reduced_axes(integer_list(given_axes, axes), noop_with_empty_axes == 1)
            chosen = [] if along_a_scalar?(x, chosen)
            instance_exec(x, Reduction.new(chosen, keepdims == 1), &formula)
          end
        end

        define_reduction("ReduceSum") { |x, reduction| reduce(:sum, x, reduction) }
        define_reduction("ReduceMean") { |x, reduction| reduce(:mean, x, reduction) }
        define_reduction("ReduceProd") { |x, reduction| reduce(:prod, x, reduction) }
        define_reduction("ReduceL1") { |x, reduction| reduce(:sum, map(:abs, x), reduction) }
        define_reduction("ReduceSumSquare") { |x, reduction| reduce(:sum, x * x, reduction) }

        define_reduction "ReduceMax" do |x, reduction|
          reduce((x.dtype == :boolean) ? :reduce_any : :reduce_max, x, reduction)
        end

        define_reduction "ReduceMin" do |x, reduction|
          reduce((x.dtype == :boolean) ? :reduce_all : :reduce_min, x, reduction)
        end

        define_reduction "ReduceL2" do |x, reduction|
          x.in_floats { |real| map(:sqrt, reduce(:sum, real * real, reduction)) }
        end

        define_reduction "ReduceLogSum" do |x, reduction|
          x.in_floats { |real| map(:log, reduce(:sum, real, reduction)) }
        end

        define_reduction "ReduceLogSumExp" do |x, reduction|
          x.in_floats do |real|
            parts = log_sum_exp(real, reduction.axes)
            total = parts.largest + parts.rest
            # Those axes now have length 1, so the sum only drops them.
            reduction.keepdims ? total : total.reduce(:sum, reduction.axes)
          end
        end

        {ArgMax: :max, ArgMin: :min}.each do |name, kind|
          define name.to_s do |x, axis: 0, keepdims: 1, select_last_index: 0|
            next op(:index_reduce, x, [axis], kind:, keepdims: keepdims == 1) if select_last_index.zero?

            from_end = op(:index_reduce, op(:reverse, x, [axis]), [axis], kind:, keepdims: keepdims == 1)
            x.length(axis) - 1 - from_end
          end
        end

        {CumSum: :cumsum, CumProd: :cumprod}.each do |name, operation|
          define name.to_s do |x, given_axis, exclusive: 0, reverse: 0|
            axis = given_axis.scalar
            op(operation, x, axis: axis.known || axis, exclusive: exclusive == 1, reverse: reverse == 1)
          end
        end

        private

        def reduce(name, x, reduction)
          x.reduce(name, reduction.axes, keepdims: reduction.keepdims)
        end

        # PyTorch and ONNX Runtime let a scalar stand for a vector of one, as `squeeze` leaves it at a batch of one.
        def along_a_scalar?(x, axes) = x.dims == [] && (axes == [0] || axes == [-1])

        # To ONNX an empty list means all axes, unless `noop_if_empty`. To the engine it means none, and nil means all.
        def reduced_axes(axes, noop_if_empty)
          raise Undetermined, "a list of axes of unknown length" if axes.is_a?(Value) && !axes.dims&.all?
          return axes unless axes.nil? || axes == []

          [] if noop_if_empty
        end
      end
    end
  end
end
