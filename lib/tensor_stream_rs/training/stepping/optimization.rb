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
          next if limit.is_a?(Numeric) && limit > 0

          Training.refuse("#{role} must be a positive number, not #{limit.inspect}")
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

      # The optimizer's rate, if that is a number. It is read at every step, so the user may change it at any time.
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

      # Its part of the run's description.
      def identity
        {
          **settings(optimizer),
          "learning rate" => rate&.to_f,
          "clip_norm" => clip_norm&.to_f,
          "clip_value" => clip_value&.to_f,
          "accumulate" => accumulate,
          **schedule.identity
        }
      end

      private

      def check_rate
        given = @optimizer.learning_rate if @adjustable
        return given unless given.is_a?(TensorStream::Tensor)

        Training.refuse("the Trainer has its own graph, so give the learning rate as a number or a lambda, " \
          "not a tensor")
      end

      # An optimizer's class and hyperparameters. TensorStream has no readers for those, so they are taken from its
      # instance variables. A wrapper is described by the optimizer that it wraps.
      def settings(described)
        fields = described.instance_variables.to_h do |name|
          [name.name.delete_prefix("@"), described.instance_variable_get(name)]
        end
        wrapped = fields.values.grep(TensorStream::Train::Optimizer).first
        return settings(wrapped) if wrapped

        found = {"optimizer" => described.class.name} #: description
        fields.except("learning_rate").each do |name, value|
          next unless (value in Numeric | Regexp | true | false) || name == "exclude"

          found["optimizer's #{name}"] = value.is_a?(Numeric) ? Float(value) : value.inspect
        end
        found
      end
    end
  end
end
