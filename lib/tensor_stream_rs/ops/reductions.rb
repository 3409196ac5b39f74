# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Reductions and running sums, on `TensorStream`.
    #
    # A reduction's `axis` is an Integer, a list, a tensor, or nil for all.
    # `keepdims: true` leaves the reduced axes in place, with length 1.
    module Reductions
      INDEX_KINDS = %i[max min abs_max abs_min first last].freeze
      private_constant :INDEX_KINDS

      # The largest element. Ties share the gradient equally.
      # @return [TensorStream::Tensor]
      def reduce_max(x, axis, keepdims:, name:)
        Reductions.build(:reduce_max, axis, keepdims, name) { |check| check.numeric(x) }
      end

      # The smallest element. Ties share the gradient equally.
      # @return [TensorStream::Tensor]
      def reduce_min(x, axis, keepdims:, name:)
        Reductions.build(:reduce_min, axis, keepdims, name) { |check| check.numeric(x) }
      end

      Inference.define(:reduce_max, :reduce_min) { |op| op.reduced }
      Gradients.define_widened :reduce_max, :reduce_min do |node, grad|
        x, axes = node.inputs
        chosen = cast(equal(x, keep_axes(node, node)), grad.data_type)
        [mul(chosen, div(keep_axes(grad, node), sum(chosen, axes, keepdims: true)))]
      end

      # Whether any element is true.
      # @return [TensorStream::Tensor]
      def reduce_any(x, axis, keepdims:, name:)
        Reductions.build(:reduce_any, axis, keepdims, name) { |check| check.boolean(x) }
      end

      # Whether every element is true.
      # @return [TensorStream::Tensor]
      def reduce_all(x, axis, keepdims:, name:)
        Reductions.build(:reduce_all, axis, keepdims, name) { |check| check.boolean(x) }
      end

      Inference.define(:reduce_any, :reduce_all, type: :boolean) { |op| op.reduced }
      Gradients.non_differentiable :reduce_any, :reduce_all

      # `log(sum(exp(x)))`, without overflow.
      # @return [TensorStream::Tensor]
      def reduce_logsumexp(x, axis, keepdims:, name:)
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
      def index_reduce(x, kind, axis, keepdims:, name:)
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
      def cumsum(x, axis:, exclusive:, reverse:, name:)
        check = Arguments.new(:cumsum)
        input = check.numeric(x)
        reversed = reverse.is_a?(TensorStream::Tensor) ? reverse : !!reverse
        _op(:cumsum, input, axis: check.axis(axis, input.shape.ndims), exclusive: exclusive ? true : false, reverse: reversed, name: name)
      end

      Inference.define(:cumsum) { |op| op.dims(0) }
      Gradients.define(:cumsum) { |node, grad| [op(:cumsum, grad, **settings(node), reverse: !node.options[:reverse])] }

      # @api private
      def self.build(operation, axis, keepdims, name, **options)
        check = Arguments.new(operation)
        input = yield check
        TensorStream._op(operation, input, check.axes(axis, input), **options, keepdims: keepdims ? true : false, name: name)
      end

      Inference.define(:sum, :mean, :prod) { |op| op.reduced }
      Gradients.define(:sum) { |node, grad| [spread(grad, node)] }
      Gradients.define_widened :mean do |node, grad|
        count = floor_div(size(node.inputs[0]), max(size(grad), 1))
        [spread(div(grad, cast(count, grad.data_type)), node)]
      end

      # The product of the others: that of the non-zeros by division, times the other zeros. A lone other zero enters as
      # itself, not as a constant, so that the second derivative is right too.
      Gradients.define_widened :prod do |node, grad|
        x, axes = node.inputs
        zero = equal(x, 0)
        non_zeros = where(zero, 1, x)
        zeros = where(zero, x, 0)
        counted = cast(zero, :int32)
        other_count, other_zero = [counted, zeros].map { |part| sub(sum(part, axes, keepdims: true), part) }
        factor = where(equal(other_count, 0), 1, where(equal(other_count, 1), other_zero, 0))
        [mul(mul(div(op(:prod, non_zeros, axes, keepdims: true), non_zeros), factor), keep_axes(grad, node))]
      end

      Inference.define :argmax, :argmin, :arg_max, :arg_min, type: ->(op) { op.options[:output_type] || :int32 } do |op|
        axes = op.inputs[1] ? op.list(1) : (op.options[:dimension] && op.list(:dimension))
        Inference::Dims.reduce(op.dims(0), axes || [0], false)
      end
      Gradients.non_differentiable :argmax, :argmin, :arg_max, :arg_min

      Inference.define(:cumprod) { |op| op.dims(0) }

      # An element's gradient is the sum of the products that it is in, divided by itself. For a zero, take the products
      # with a one in its place. Only a row's first zero has a gradient, and only its first two a second derivative.
      Gradients.define_widened :cumprod do |node, grad|
        x = node.inputs[0]
        axis = node.options[:axis] || 0
        along = {axis: axis, reverse: node.options[:reverse]}
        exclusive = node.options[:exclusive]
        later = ->(products) { running_sums(mul(grad, products), axis, exclusive: exclusive, reverse: !along[:reverse]) }
        result = div(later.call(node), where(equal(x, 0), 1, x))
        rest = x
        factor = 1
        2.times do
          none_before = op(:cumprod, cast(not_equal(rest, 0), :int32), **along, exclusive: true)
          first_zero = op(:logical_and, equal(rest, 0), equal(none_before, 1))
          rest = where(first_zero, 1, rest)
          result = where(first_zero, mul(later.call(op(:cumprod, rest, **along, exclusive: exclusive)), factor), result)
          factor = sum(where(first_zero, x, 0), axis, keepdims: true)
        end
        [result]
      end
    end
  end
end
