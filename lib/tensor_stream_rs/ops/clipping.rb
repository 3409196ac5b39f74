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
          bounds = Clipping.within_type(input, clip_value_min, clip_value_max)
          low, high = bounds.map { |bound| check.numeric(Literals.operand_for(input, bound), "a bound") }
          _op(:max, _op(:min, input, high), low)
        end
      end

      # Scales tensors by one factor, so that the L2 norm of them all is at most `clip_norm`. If that norm is not
      # finite, every element becomes NaN.
      #
      # @param tensors [Array<TensorStream::Tensor, nil>] a nil stays nil
      # @param use_norm [TensorStream::Tensor, nil] the norm, if it is known already
      # @return [Array(Array<TensorStream::Tensor, nil>, TensorStream::Tensor)] the scaled tensors, and their norm before
      def clip_by_global_norm(tensors, clip_norm, use_norm:, name:)
        Composite.build(:clip_by_global_norm, name) do |check|
          check.refuse("needs an Array of at least one tensor") unless tensors.is_a?(Array) && tensors.any?
          check.refuse("clip_norm must be positive, not #{clip_norm}") if clip_norm.is_a?(Numeric) && clip_norm <= 0
          inputs = tensors.map { |tensor| tensor && check.float(tensor, "each tensor") }
          norm = use_norm ? check.float(use_norm, "use_norm") : Clipping.global_norm(inputs.compact)
          scale = Clipping.scale(HalfPrecision.widen(norm), clip_norm, check)
          [inputs.map { |input| input && HalfPrecision.compute(input) { |wide| wide * TensorStream.cast(scale, wide.data_type) } }, norm]
        end
      end

      # Drops the part of each bound that an integer type cannot reach, so that the result keeps the type.
      # @api private
      def self.within_type(input, low, high)
        range = Literals::RANGES[Inference::Types.canonical(input.data_type)]
        return [low, high] unless range

        floor = (low.is_a?(Integer) && high.is_a?(Integer) && high >= range.min) ? [low, range.min].max : low
        [floor, high.is_a?(Integer) ? [high, range.max].min : high]
      end

      # @api private
      def self.global_norm(tensors)
        safe_sqrt(TensorStream.add_n(tensors.map { |tensor| TensorStream._op(:sum, TensorStream.square(HalfPrecision.widen(tensor)), nil) }))
      end

      # The square root has no gradient at 0, so a 0 never reaches it.
      # @api private
      def self.safe_sqrt(squares)
        tf = TensorStream
        positive = squares > 0
        tf.where(positive, tf.sqrt(tf.where(positive, squares, tf.ones_like(squares))), squares)
      end

      # @api private
      def self.scale(norm, clip_norm, check)
        tf = TensorStream
        limit = check.float(clip_norm, "clip_norm", like: norm)
        over, one = norm > limit, tf.ones_like(norm)
        # Multiplying by 0 spreads an infinite norm as NaN.
        tf.where(over, limit / tf.where(over, norm, one), one) + norm * 0
      end
    end
  end
end
