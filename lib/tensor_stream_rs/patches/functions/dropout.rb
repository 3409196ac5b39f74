# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream's dropout mask is the floor of `keep_prob` plus a random draw, which can round up to 2. It checks the
    # range of `keep_prob` only if that is a Float, and has no `rate:`.
    module Dropout
      def dropout(x, keep_prob, noise_shape: nil, seed: nil, name: nil, rate: nil)
        raise TensorStream::ValueError, "dropout: give keep_prob or rate, not both" if keep_prob && rate

        keep_prob = Dropout.keep_prob_for(rate) if rate
        TensorStream.name_scope(name, "dropout", values: [x]) do
          input = TensorStream.convert_to_tensor(x, name: "x")
          unless fp_type?(input.data_type)
            raise TensorStream::ValueError, "dropout: the input must be floating-point, not #{input.data_type}"
          end

          static_keep_prob = Dropout.static_probability(keep_prob)
          next input if static_keep_prob == 1

          HalfPrecision.compute(input) do |values|
            keep = TensorStream.convert_to_tensor(keep_prob, dtype: values.data_type, name: "keep_prob")
            keep = TensorStream.cast(keep, values.data_type)
            keep = Dropout.with_range_check(keep) unless static_keep_prob
            Dropout.apply_mask(values, keep, noise_shape, seed)
          end
        end
      end

      class << self
        # Zeroes each element with probability `1 - keep`, and scales the rest so that the mean stays the same.
        def apply_mask(values, keep, noise_shape, seed)
          type = values.data_type
          draws = TensorStream.random_uniform(noise_shape || TensorStream.shape(values), seed:, dtype: type)
          scaled = values / keep
          mask = TensorStream.cast(keep + draws >= 1, type)
          scaled * mask
        end

        def keep_prob_for(rate)
          return TensorStream.subtract(1, rate) if rate.is_a?(TensorStream::Tensor)
          return 1.0 - rate if rate.is_a?(Numeric) && rate.real? && rate >= 0 && rate < 1

          raise TensorStream::ValueError, "dropout: rate must be in [0, 1), not #{rate.inspect}"
        end

        # @return [Numeric, nil] the probability, checked, if it is one number that is known before a run
        def static_probability(keep_prob)
          value = keep_prob
          if keep_prob.is_a?(TensorStream::Tensor)
            return unless keep_prob.op.operation == :const

            value = keep_prob.op.const_value
            return unless value.is_a?(Numeric)
          end
          return if value.is_a?(Array)
          return value if value.is_a?(Numeric) && value.real? && value > 0 && value <= 1

          raise TensorStream::ValueError, "dropout: keep_prob must be in (0, 1], not #{value.inspect}"
        end

        # `keep`, behind an assertion that runs with the graph.
        def with_range_check(keep)
          in_range = TensorStream.logical_and(keep > 0, keep <= 1)
          assertion = TensorStream.assert_equal(in_range, true, message: "dropout: keep_prob must be in (0, 1]")
          TensorStream.control_dependencies([assertion]) { TensorStream.identity(keep) }
        end
      end
    end
  end
end
