# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Limits on values and on norms, on `TensorStream`.
    module Clipping
      # `x`, held between two bounds that broadcast against it.
      # @return [TensorStream::Tensor]
      def clip_by_value(x, clip_value_min, clip_value_max, name:)
        Composite.build(:clip_by_value, name) do |check|
          if clip_value_min.is_a?(Numeric) && clip_value_max.is_a?(Numeric) && clip_value_min > clip_value_max
            check.refuse("the lower bound #{clip_value_min} is above the upper bound #{clip_value_max}")
          end

          input = check.numeric(x)
          bounds = Clipping.bounds_within_type(input, clip_value_min, clip_value_max)
          low, high = bounds.map { |bound| check.numeric(Literals.operand_for(input, bound), "a bound") }
          _op(:max, _op(:min, input, high), low)
        end
      end

      # Scales tensors by one factor, so that the L2 norm of them all is at most `clip_norm`. If that norm is not
      # finite, every element becomes NaN.
      #
      # @param tensors [Array<TensorStream::Tensor, nil>] a nil stays nil
      # @param use_norm [TensorStream::Tensor, nil] the norm, if it is known already
      # @return [Array(Array<TensorStream::Tensor, nil>, TensorStream::Tensor)] the scaled tensors, and their
      #   norm before
      def clip_by_global_norm(tensors, clip_norm, use_norm:, name:)
        Composite.build(:clip_by_global_norm, name) do |check|
          check.refuse("needs an Array of at least one tensor") unless tensors.is_a?(Array) && tensors.any?
          check.refuse("clip_norm must be positive, not #{clip_norm}") if clip_norm.is_a?(Numeric) && clip_norm <= 0

          inputs = tensors.map { |tensor| tensor && check.float(tensor, "each tensor") }
          norm = use_norm ? check.float(use_norm, "use_norm") : Clipping.global_norm(inputs.compact)
          factor = Clipping.scale_factor(check, HalfPrecision.widen(norm), clip_norm)
          clipped = inputs.map do |input|
            input && HalfPrecision.compute(input) { |wide| wide * TF.cast(factor, wide.data_type) }
          end
          [clipped, norm]
        end
      end

      # Narrows Integer bounds to what an integer input's type can hold. A wider bound would widen the result's type.
      # @api private
      def self.bounds_within_type(input, low, high)
        range = Literals::RANGES[Types.canonical(input.data_type)]
        return [low, high] unless range && high.is_a?(Integer)

        low = [low, range.min].max if low.is_a?(Integer) && high >= range.min
        [low, [high, range.max].min]
      end

      # @api private
      def self.global_norm(tensors)
        sums_of_squares = tensors.map do |tensor|
          squares = TF.square(HalfPrecision.widen(tensor))
          TF._op(:sum, squares, nil)
        end
        safe_sqrt(TF.add_n(sums_of_squares))
      end

      # A square root whose gradient is finite at 0, because a 0 never reaches the `sqrt` op.
      # @api private
      def self.safe_sqrt(squares)
        positive = squares > 0
        nonzero = TF.where(positive, squares, TF.ones_like(squares))
        TF.where(positive, TF.sqrt(nonzero), squares)
      end

      # `clip_norm / norm` if the norm is larger, and otherwise 1.
      # @api private
      def self.scale_factor(check, norm, clip_norm)
        limit = check.float(clip_norm, "clip_norm", like: norm)
        too_large = norm > limit
        one = TF.ones_like(norm)
        divisor = TF.where(too_large, norm, one)
        factor = TF.where(too_large, limit / divisor, one)
        # This adds 0 if the norm is finite, and NaN if it is not.
        factor + norm * 0
      end
    end
  end
end
