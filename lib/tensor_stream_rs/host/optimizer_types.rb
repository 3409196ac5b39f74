# frozen_string_literal: true

require_relative "../half_precision"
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
        half = HalfPrecision.half?(primary)
        slot = declare_slot(primary, scope, dtype: half ? :float32 : primary.data_type, initializer:, shape:)
        # A subclass may combine a slot with its float16 variable.
        slot.tap { slot.op.loosely_typed = true if half }
      end

      TensorStream::Train::Optimizer.prepend(self)

      # Each optimizer casts its settings to the variable's type, and in float16 an epsilon becomes 0.
      module Settings
        protected

        def apply_dense(grad, var) = HalfPrecision.without_rounding { super(grad, var) }

        %i[GradientDescent Momentum Adagrad Adadelta Adam RMSProp].each { |name| TensorStream::Train.const_get(:"#{name}Optimizer").prepend(self) }
      end
    end
  end
end
