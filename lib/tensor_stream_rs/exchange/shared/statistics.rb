# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Shared
      # Means, variances and the stable logarithm of a sum of exponentials.
      module Statistics
        # Both keep the reduced axes, with length 1.
        Moments = Struct.new(:mean, :variance)
        # A logarithm as the sum of two terms. `rest` keeps its digits when it is tiny, as a confident prediction's loss
        # is.
        SplitLog = Struct.new(:largest, :rest)

        private

        def moments(x, axes)
          mean = x.reduce(:mean, axes, keepdims: true)
          variance = map(:squared_difference, x, mean).reduce(:mean, axes, keepdims: true)
          Moments.new(mean, variance)
        end

        # As vectors, with an entry for each channel of a channels-first batch.
        def channel_moments(x)
          kept = moments(x, (0...x.rank).to_a - [1])
          Moments.new(kept.mean.reshape([-1]), kept.variance.reshape([-1]))
        end

        # @return [SplitLog]
        def log_sum_exp(x, axes)
          maximum = x.reduce(:reduce_max, axes, keepdims: true)
          largest = map(:stop_gradient, where(map(:is_finite, maximum), maximum, 0))
          # Each largest term is exactly 1. They are counted apart, so that they do not swamp the others.
          is_largest = map(:equal, x, largest).cast(x.dtype)
          others = (map(:exp, x - largest) - is_largest).reduce(:sum, axes, keepdims: true)
          largest_count = is_largest.reduce(:sum, axes, keepdims: true)
          SplitLog.new(largest, map(:log1p, others + (largest_count - 1)))
        end

        def log_softmax(x, axis)
          total = log_sum_exp(x, [axis])
          x - total.largest - total.rest
        end
      end
    end
  end
end
