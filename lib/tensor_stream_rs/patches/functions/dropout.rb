# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream's mask is the floor of `keep_prob` plus a draw, which can round up to 2, and only a Float's range is checked.
    module Dropout
      def dropout(x, keep_prob, noise_shape: nil, seed: nil, name: nil, rate: nil)
        keep_prob = Dropout.complement(rate, keep_prob) if rate
        tf = TensorStream
        tf.name_scope(name, "dropout", values: [x]) do
          input = tf.convert_to_tensor(x, name: "x")
          unless fp_type?(input.data_type)
            raise TensorStream::ValueError, "dropout: the input must be floating-point, not #{input.data_type}"
          end

          known = Dropout.known_probability(keep_prob)
          next input if known == 1

          HalfPrecision.compute(input) do |wide|
            keep = tf.cast(tf.convert_to_tensor(keep_prob, dtype: wide.data_type, name: "keep_prob"), wide.data_type)
            keep = Dropout.checked(keep) unless known
            draws = tf.random_uniform(noise_shape || tf.shape(wide), seed: seed, dtype: wide.data_type)
            wide / keep * tf.cast(keep + draws >= 1, wide.data_type)
          end
        end
      end

      def self.complement(rate, keep_prob)
        raise TensorStream::ValueError, "dropout: give keep_prob or rate, not both" if keep_prob
        return TensorStream.subtract(1, rate) if rate.is_a?(TensorStream::Tensor)
        return 1.0 - rate if rate.is_a?(Numeric) && rate.real? && rate >= 0 && rate < 1

        raise TensorStream::ValueError, "dropout: rate must be in [0, 1), not #{rate.inspect}"
      end

      # The probability, if it is one number that is known before a run.
      def self.known_probability(keep_prob)
        value = keep_prob.is_a?(TensorStream::Tensor) ? (keep_prob.op.const_value if keep_prob.op.operation == :const) : keep_prob
        return if value.is_a?(Array) || (keep_prob.is_a?(TensorStream::Tensor) && !value.is_a?(Numeric))
        return value if value.is_a?(Numeric) && value.real? && value > 0 && value <= 1

        raise TensorStream::ValueError, "dropout: keep_prob must be in (0, 1], not #{value.inspect}"
      end

      def self.checked(keep)
        tf = TensorStream
        in_range = tf.assert_equal(tf.logical_and(keep > 0, keep <= 1), true, message: "dropout: keep_prob must be in (0, 1]")
        tf.control_dependencies([in_range]) { tf.identity(keep) }
      end
    end
  end
end
