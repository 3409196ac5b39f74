# frozen_string_literal: true

require_relative "../half_precision"

module TensorStreamRs
  module Host
    # TensorStream's own functions compute in float16 throughout, where squares and step counts overflow.
    module HalfFunctions
      def l2_normalize(x, epsilon: 1e-12, **options)
        HalfPrecision.compute(x, epsilon) { |input, least| super(input, epsilon: least, **options) }
      end

      TensorStream::Maths::MathFunctions.prepend(self)

      # The same for the learning rate.
      module Decay
        def exponential_decay(learning_rate, *schedule, **options)
          HalfPrecision.compute(learning_rate) { |rate| super(rate, *schedule, **options) }
        end

        TensorStream::Train::LearningRateDecay.prepend(self)
      end
    end
  end
end
