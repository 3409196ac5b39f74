# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Limits on values and on norms, on `TensorStream`.
    module Clipping
      # `x`, held between two bounds that broadcast against it.
      # @return [TensorStream::Tensor]
      def clip_by_value(x, clip_value_min, clip_value_max, name: nil)
        Composite.build(:clip_by_value, name) do |check|
          if clip_value_min.is_a?(Numeric) && clip_value_max.is_a?(Numeric) && clip_value_min > clip_value_max
            check.refuse("the lower bound #{clip_value_min} is above the upper bound #{clip_value_max}")
          end
          input = check.numeric(x)
          low, high = [clip_value_min, clip_value_max].map { |bound| check.numeric(Literals.beside(input, bound), "a bound") }
          _op(:max, _op(:min, input, high), low)
        end
      end

      # Scales tensors by one factor, so that the L2 norm of them all is at most `clip_norm`. If that norm is not
      # finite, every element becomes NaN.
      #
      # @param tensors [Array<TensorStream::Tensor, nil>] a nil stays nil
      # @param use_norm [TensorStream::Tensor, nil] the norm, if it is known already
      # @return [Array(Array<TensorStream::Tensor, nil>, TensorStream::Tensor)] the scaled tensors, and their norm before
      def clip_by_global_norm(tensors, clip_norm, use_norm: nil, name: nil)
        Composite.build(:clip_by_global_norm, name) do |check|
          check.refuse("needs an Array of at least one tensor") unless tensors.is_a?(Array) && tensors.any?
          check.refuse("clip_norm must be positive, not #{clip_norm}") if clip_norm.is_a?(Numeric) && clip_norm <= 0
          inputs = tensors.map { |tensor| tensor && check.float(tensor, "each tensor") }
          norm = use_norm ? check.float(use_norm, "use_norm") : Clipping.global_norm(inputs.compact)
          # Multiplying by 0 spreads an infinite norm as NaN.
          scale = _op(:min, check.float(clip_norm, "clip_norm", like: norm) / norm, Literals.beside(norm, 1)) + norm * 0
          scale = _op(:where, norm > 0, scale, norm + 1)
          [inputs.map { |input| input && input * TensorStream.cast(scale, input.data_type) }, norm]
        end
      end

      # @api private
      def self.global_norm(tensors)
        squares = tensors.map { |tensor| TensorStream._op(:sum, TensorStream.square(Normalization.widen(tensor)), nil) }
        TensorStream.sqrt(TensorStream.add_n(squares))
      end

      TensorStream.extend(self)
    end
  end
end
