# frozen_string_literal: true

module TensorStreamRs
  module Training
    # The factor of the learning rate at each step of a fit.
    class Schedule
      CURVES = {cosine: ->(step, steps) { (1 + Math.cos(Math::PI * step / steps)) / 2 }, linear: ->(step, steps) { 1 - step.fdiv(steps) }}.freeze

      def initialize(curve, warmup)
        @curve = (curve.nil? || curve.respond_to?(:call)) ? curve : CURVES[curve]
        Training.refuse("schedule must be :cosine, :linear or a lambda, not #{curve.inspect}") if curve && !@curve
        unless (warmup in Integer | 0.0..1.0) && warmup >= 0
          Training.refuse("warmup must be a number of steps or a share of them, not #{warmup.inspect}")
        end
        @warmup = warmup
      end

      def varies? = !@curve.nil? || @warmup.positive?

      # What tells it from another.
      def identity = {"schedule" => @curve && (CURVES.key(@curve) || "a lambda").to_s, "warmup" => @warmup}

      def check(steps)
        return if steps || !(CURVES.value?(@curve) || @warmup.is_a?(Float))

        Training.refuse("the schedule needs the number of steps, so give fit steps_per_epoch:")
      end

      # The curve starts when the warm-up ends.
      # @param steps [Integer, nil] in the whole fit
      def factor(step, steps)
        rising = @warmup.is_a?(Float) ? (@warmup * steps.to_i).round.to_i : @warmup.to_i
        return (step + 1).fdiv(rising) if step < rising

        @curve ? Float(@curve.call(step - rising, steps&.-(rising))) : 1.0
      end
    end
  end
end
