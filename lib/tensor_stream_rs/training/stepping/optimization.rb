# frozen_string_literal: true

module TensorStreamRs
  module Training
    # The user's optimizer, and what a trainer does to gradients before it gets them.
    class Optimization
      attr_reader :optimizer, :schedule, :clip_norm, :clip_value, :accumulate

      def initialize(optimizer, schedule:, clip_norm:, clip_value:, accumulate:)
        unless optimizer.is_a?(TensorStream::Train::Optimizer)
          Training.refuse("optimizer must be an optimizer of TensorStream's, not #{optimizer.inspect[0, 60]}")
        end
        {clip_norm:, clip_value:}.compact.each do |role, limit|
          Training.refuse("#{role} must be a positive number, not #{limit.inspect}") unless limit.is_a?(Numeric) && limit > 0
        end
        @optimizer = optimizer
        @adjustable = optimizer.respond_to?(:learning_rate=)
        @schedule = schedule
        @clip_norm = clip_norm
        @clip_value = clip_value
        @accumulate = Training.count(accumulate, "accumulate")
        Training.refuse("a schedule needs an optimizer with learning_rate=") if schedule.varies? && !adjustable?
        check_rate
      end

      def adjustable? = @adjustable

      # The optimizer's present rate, if that is a number. It is read at every step, so the user may change it at any time.
      def rate
        given = check_rate
        Float(given) if given.is_a?(Numeric)
      end

      def rate=(number)
        optimizer.learning_rate = number unless number == rate
      end

      # The optimizer's rate, if that is a lambda that builds a tensor.
      def rate_builder
        given = check_rate
        given if given.respond_to?(:call)
      end

      # What tells it from another.
      def identity
        own = {"learning rate" => rate&.to_f, "clip_norm" => clip_norm&.to_f, "clip_value" => clip_value&.to_f, "accumulate" => accumulate}
        {**settings(optimizer), **own, **schedule.identity}
      end

      private

      def check_rate
        given = optimizer.learning_rate if adjustable?
        return given unless given.is_a?(TensorStream::Tensor)

        Training.refuse("the Trainer has its own graph, so give the learning rate as a number or a lambda, not a tensor")
      end

      def settings(of)
        held = of.instance_variables.to_h { |name| [name.name.delete_prefix("@"), of.instance_variable_get(name)] }
        inner = held.values.grep(TensorStream::Train::Optimizer).first
        return settings(inner) if inner

        plain = held.except("learning_rate").select { |name, value| (value in Numeric | Regexp | true | false) || name == "exclude" }
        {"optimizer" => of.class.name}.merge(plain.to_h { |name, value| ["optimizer's #{name}", value.is_a?(Numeric) ? Float(value) : value.inspect] })
      end
    end
  end
end
