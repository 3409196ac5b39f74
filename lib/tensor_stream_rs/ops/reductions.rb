# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Reductions and running sums, on `TensorStream`. The rules of `prod` and `cumprod` are in products.rb.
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

      Inference.define(:reduce_max, :reduce_min) { |op| op.reduced_shape }
      Gradients.define_widened :reduce_max, :reduce_min do |node, grad|
        x, axes = node.inputs
        extreme = keep_axes(node, node)
        is_extreme = cast(equal(x, extreme), grad.data_type)
        kept_grad = keep_axes(grad, node)
        tie_count = sum(is_extreme, axes, keepdims: true)
        [mul(is_extreme, div(kept_grad, tie_count))]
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

      Inference.define(:reduce_any, :reduce_all, type: :boolean) { |op| op.reduced_shape }
      Gradients.non_differentiable :reduce_any, :reduce_all

      # `log(sum(exp(x)))`, without overflow.
      # @return [TensorStream::Tensor]
      def reduce_logsumexp(x, axis, keepdims:, name:)
        Composite.build(:reduce_logsumexp, name) do |check|
          HalfPrecision.compute(check.float(x)) do |input|
            axes = check.axes(axis, input)
            # Subtract the maximum before `exp`, and add it back after `log`. An infinite one would give NaN, so use 0.
            maximum = _op(:reduce_max, input, axes, keepdims: true)
            finite_maximum = _op(:where, _op(:is_finite, maximum), maximum, _op(:zeros_like, maximum))
            shift = _op(:stop_gradient, finite_maximum)
            total = _op(:sum, _op(:exp, input - shift), axes, keepdims: true)
            result = _op(:log, total) + shift
            # The reduced axes have length 1 by now, so a sum over them only drops them.
            keepdims ? result : _op(:sum, result, axes, keepdims: false)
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
        Reductions.build(:index_reduce, axis, keepdims, name, kind:) do |check|
          input = check.tensor(x)
          finds_true = input.data_type == :boolean && %i[first last].include?(kind)
          finds_true ? input : check.numeric(input)
        end
      end

      Inference.define(:index_reduce, type: :int64) { |op| op.reduced_shape }
      Gradients.non_differentiable :index_reduce

      # Running sums along one axis.
      # @param exclusive [Boolean] leave each element out of its own sum
      # @param reverse [Boolean] run from the end
      # @return [TensorStream::Tensor]
      def cumsum(x, axis:, exclusive:, reverse:, name:)
        check = Arguments.new(:cumsum)
        input = check.numeric(x)
        checked_axis = check.axis(axis, input.shape.ndims)
        reverse = !!reverse unless reverse.is_a?(TensorStream::Tensor)
        _op(:cumsum, input, axis: checked_axis, exclusive: !!exclusive, reverse:, name:)
      end

      Inference.define(:cumsum) { |op| op.dims(0) }

      # An element is in all the later sums, so its gradient is a running sum in the other direction.
      Gradients.define :cumsum do |node, grad|
        [op(:cumsum, grad, **settings(node), reverse: !node.options[:reverse])]
      end

      # Builds a reduction's node.
      # @yieldparam check [Arguments]
      # @yieldreturn [TensorStream::Tensor] the checked input
      # @api private
      def self.build(operation, axis, keepdims, name, **options)
        check = Arguments.new(operation)
        input = yield check
        TF._op(operation, input, check.axes(axis, input), **options, keepdims: !!keepdims, name:)
      end

      # TensorStream's own reductions.
      Inference.define(:sum, :mean) { |op| op.reduced_shape }
      Gradients.define(:sum) { |node, grad| [spread(grad, node)] }

      Gradients.define_widened :mean do |node, grad|
        x = node.inputs[0]
        count = floor_div(size(x), max(size(grad), 1))
        share = div(grad, cast(count, grad.data_type))
        [spread(share, node)]
      end

      # The axis is an input, or else the option `dimension`, or else 0.
      Inference.define :argmax, :argmin, :arg_max, :arg_min, type: ->(op) { op.options[:output_type] || :int32 } do |op|
        axes = if op.inputs[1]
          op.integers(1)
        elsif op.options[:dimension]
          op.integers(:dimension)
        end
        Dims.reduce(op.dims(0), axes || [0])
      end
      Gradients.non_differentiable :argmax, :argmin, :arg_max, :arg_min
    end
  end
end
