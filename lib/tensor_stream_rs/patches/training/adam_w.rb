# frozen_string_literal: true

module TensorStream
  module Train
    # Adam with decoupled weight decay, which TensorStream lacks: each step also takes `learning_rate * weight_decay`
    # of the variable away. It needs the Rust evaluator.
    class AdamWOptimizer < AdamOptimizer
      # The defaults are in signatures/declarations/training.rb.
      # @param exclude [Regexp, nil] matches the names of the variables that do not decay, such as `/bias|gamma|beta/`
      def initialize(learning_rate, weight_decay, beta1, beta2, epsilon, name:, exclude:)
        raise ValueError, "exclude must be a Regexp, not #{exclude.inspect}" unless exclude in Regexp | nil

        super(learning_rate, beta1, beta2, epsilon, name:)
        @weight_decay = weight_decay
        @exclude = exclude
      end

      protected

      def apply_dense(grad, var)
        return super if @exclude&.match?(var.name)

        beta1_power, beta2_power = get_beta_accumulators
        weight_decay = call_if_callable(@weight_decay)
        settings = [beta1_power, beta2_power, @lr_t, @beta1_t, @beta2_t, @epsilon_t, weight_decay]
        # In float16, epsilon would be 0.
        type = (var.data_type == :float16) ? :float32 : var.data_type
        typed_settings = settings.map { |setting| TensorStream.cast(setting, type) }
        _op(:apply_adam_w, var, get_slot(var, "m"), get_slot(var, "v"), *typed_settings, grad)
      end
    end
  end
end
