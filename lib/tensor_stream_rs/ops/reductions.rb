# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Reductions and running sums, on `TensorStream`.
    #
    # A reduction's `axis` is an Integer, a list, a tensor, or nil for all; it may be given by position or by keyword.
    # `keepdims: true` leaves the reduced axes in place, with length 1.
    module Reductions
      INDEX_KINDS = %i[max min abs_max abs_min first last].freeze
      private_constant :INDEX_KINDS

      # The largest element. Ties share the gradient equally.
      # @return [TensorStream::Tensor]
      def reduce_max(x, along = nil, axis: along, keepdims: false, name: nil)
        Reductions.build(:reduce_max, axis, keepdims, name) { |check| check.numeric(x) }
      end

      # The smallest element. Ties share the gradient equally.
      # @return [TensorStream::Tensor]
      def reduce_min(x, along = nil, axis: along, keepdims: false, name: nil)
        Reductions.build(:reduce_min, axis, keepdims, name) { |check| check.numeric(x) }
      end

      Inference.define(:reduce_max, :reduce_min) { |op| op.reduced }
      Gradients.define :reduce_max, :reduce_min do |node, grad|
        x, axes = node.inputs
        chosen = cast(equal(x, keep_axes(node, node)), grad.data_type)
        [mul(chosen, div(keep_axes(grad, node), sum(chosen, axes, keepdims: true)))]
      end

      # Whether any element is true.
      # @return [TensorStream::Tensor]
      def reduce_any(x, along = nil, axis: along, keepdims: false, name: nil)
        Reductions.build(:reduce_any, axis, keepdims, name) { |check| check.boolean(x) }
      end

      # Whether every element is true.
      # @return [TensorStream::Tensor]
      def reduce_all(x, along = nil, axis: along, keepdims: false, name: nil)
        Reductions.build(:reduce_all, axis, keepdims, name) { |check| check.boolean(x) }
      end

      Inference.define(:reduce_any, :reduce_all, type: :boolean) { |op| op.reduced }
      Gradients.non_differentiable :reduce_any, :reduce_all

      # `log(sum(exp(x)))`, without overflow.
      # @return [TensorStream::Tensor]
      def reduce_logsumexp(x, along = nil, axis: along, keepdims: false, name: nil)
        Composite.build(:reduce_logsumexp, name) do |check|
          HalfPrecision.compute(check.float(x)) do |input|
            axes = check.axes(axis, input)
            largest = _op(:reduce_max, input, axes, keepdims: true)
            shift = _op(:stop_gradient, _op(:where, _op(:is_finite, largest), largest, _op(:zeros_like, largest)))
            kept = _op(:log, _op(:sum, _op(:exp, input - shift), axes, keepdims: true)) + shift
            keepdims ? kept : _op(:sum, kept, axes, keepdims: false)
          end
        end
      end

      # The position of an element. Over several axes it is the row-major position within them, taken in ascending
      # order. Ties go to the first, and NaN is skipped.
      #
      # @param kind [Symbol] `:max`, `:min`, `:abs_max` or `:abs_min`; or `:first` or `:last` for a true or non-zero
      #   element, which give -1 when there is none
      # @return [TensorStream::Tensor] int64
      def index_reduce(x, kind, along = nil, axis: along, keepdims: false, name: nil)
        kind = Arguments.new(:index_reduce).choice(kind, "kind", INDEX_KINDS)
        Reductions.build(:index_reduce, axis, keepdims, name, kind: kind) do |check|
          input = check.tensor(x)
          (input.data_type == :boolean && %i[first last].include?(kind)) ? input : check.numeric(input)
        end
      end

      Inference.define(:index_reduce, type: :int64) { |op| op.reduced }
      Gradients.non_differentiable :index_reduce

      # Running sums along one axis.
      # @param exclusive [Boolean] leave each element out of its own sum
      # @param reverse [Boolean] run from the end
      # @return [TensorStream::Tensor]
      def cumsum(x, along = 0, axis: along, exclusive: false, reverse: false, name: nil)
        check = Arguments.new(:cumsum)
        input = check.numeric(x)
        _op(:cumsum, input, axis: check.axis(axis, input.shape.ndims), exclusive: exclusive, reverse: reverse, name: name)
      end

      Inference.define(:cumsum) { |op| op.dims(0) }
      Gradients.define(:cumsum) { |node, grad| [op(:cumsum, grad, **settings(node), reverse: !node.options[:reverse])] }

      # @api private
      def self.build(operation, axis, keepdims, name, **options)
        check = Arguments.new(operation)
        input = yield check
        TensorStream._op(operation, input, check.axes(axis, input), **options, keepdims: keepdims ? true : false, name: name)
      end

      TensorStream.extend(self)
    end
  end
end
