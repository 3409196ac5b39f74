# frozen_string_literal: true

module TensorStreamRs
  module Training
    # The factor of the learning rate at each step of a fit.
    class Schedule
      CURVES = {
        cosine: ->(step, steps) { (1 + Math.cos(Math::PI * step / steps)) / 2 },
        linear: ->(step, steps) { 1 - step.fdiv(steps) }
      }.freeze

      def initialize(curve, warmup)
        @curve = curve.respond_to?(:call) ? curve : CURVES[curve]
        Training.refuse("schedule must be :cosine, :linear or a lambda, not #{curve.inspect}") if curve && !@curve
        unless (warmup in Integer | 0.0..1.0) && warmup >= 0
          Training.refuse("warmup must be a number of steps or a share of them, not #{warmup.inspect}")
        end

        @warmup = warmup
      end

      # Whether the curve is the user's own lambda.
      def custom? = !@curve.nil? && !CURVES.value?(@curve)

      def varies? = !@curve.nil? || @warmup.positive?

      # Its part of the run's description. Two lambdas are told apart by a {ScheduleLog}.
      def identity
        name = custom? ? "a lambda" : CURVES.key(@curve)&.name
        {"schedule" => name, "warmup" => @warmup}
      end

      def check(steps)
        needs_steps = CURVES.value?(@curve) || @warmup.is_a?(Float)
        return if steps || !needs_steps

        Training.refuse("the schedule needs the number of steps, so give fit steps_per_epoch:")
      end

      # The curve starts when the warm-up ends.
      # @param steps [Integer, nil] in the whole fit
      def factor(step, steps)
        warmup_steps = @warmup.is_a?(Float) ? (@warmup * steps.to_i).round.to_i : @warmup.to_i
        return (step + 1).fdiv(warmup_steps) if step < warmup_steps

        curve = @curve
        return 1.0 unless curve

        curve_steps = steps - warmup_steps if steps
        Float(curve.call(step - warmup_steps, curve_steps))
      end
    end
  end
end
