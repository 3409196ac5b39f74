# frozen_string_literal: true

require_relative "../literals"

module TensorStreamRs
  module Host
    # Optimizers keep their slots and settings in float32, whatever the model's type.
    module OptimizerTypes
      def apply_gradients(grads_and_vars, **options)
        wide = grads_and_vars.any? { |_gradient, variable| variable.data_type == :float64 }
        Literals.with_float_type(wide ? :float64 : :float32) { super(grads_and_vars, **options) }
      end

      def create_slot_var(primary, initializer, scope, shape)
        declare_slot(primary, scope, dtype: primary.data_type, initializer:, shape:)
      end

      TensorStream::Train::Optimizer.prepend(self)
    end
  end
end
