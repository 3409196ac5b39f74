# frozen_string_literal: true

module TensorStream
  module Train
    # Adam with decoupled weight decay: each step also takes `learning_rate * weight_decay` of the variable away.
    # It needs the Rust evaluator.
    class AdamWOptimizer < AdamOptimizer
      # @param exclude [Regexp, nil] matches the names of the variables that do not decay, such as `/bias|gamma|beta/`
      def initialize(learning_rate, weight_decay, beta1, beta2, epsilon, name:, exclude:)
        raise ValueError, "exclude must be a Regexp, not #{exclude.inspect}" unless exclude in Regexp | nil

        super(learning_rate, beta1, beta2, epsilon, name:)
        @weight_decay, @exclude = weight_decay, exclude
      end

      protected

      def apply_dense(grad, var)
        return super if @exclude&.match?(var.name)

        type = (var.data_type == :float16) ? :float32 : var.data_type
        settings = [*get_beta_accumulators, @lr_t, @beta1_t, @beta2_t, @epsilon_t, call_if_callable(@weight_decay)]
        _op(:apply_adam_w, var, get_slot(var, "m"), get_slot(var, "v"), *settings.map { |setting| TensorStream.cast(setting, type) }, grad)
      end
    end
  end
end
