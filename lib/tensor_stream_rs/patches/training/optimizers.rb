# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # Optimizers misread `grad_loss`, fail on a nil gradient, and build steps that train nothing.
    # They keep their settings in float32, whatever the model's type.
    module OptimizerSteps
      def compute_gradients(loss, var_list: nil, grad_loss: nil)
        return Optimization.gradients(loss, Optimization.checked(var_list), grad_loss) if var_list

        variables = loss.graph.get_collection(TensorStream::GraphKeys::TRAINABLE_VARIABLES)
        loss.graph.variable_names.former_slots.note_default_list(self, variables)
        Optimization.gradients(loss, variables, grad_loss)
      end

      def apply_gradients(grads_and_vars, global_step: nil, name: nil)
        pairs = Optimization.applicable(grads_and_vars)
        if pairs.all? { |gradient, _variable| Optimization.unconnected?(gradient) }
          raise TensorStream::ValueError, "#{@name} has no variable with a gradient, so its step would train nothing"
        end

        pairs = Optimization.without_integers(pairs)
        wide = pairs.any? { |_gradient, variable| variable.data_type == :float64 }
        BuildContext.with(float_type: wide ? :float64 : :float32) { super(pairs, global_step:, name:) }
      end
    end

    # Two optimizers share any slots that get one name, and one optimizer gives a reused variable slots for each use.
    # Slots are also always float32.
    module OptimizerSlots
      def create_slot_var(primary, initializer, scope, shape)
        type = HalfPrecision.half?(primary) ? :float32 : primary.data_type
        declare_slot(primary, scope, dtype: type, initializer:, shape:)
      end

      protected

      def var_key(variable) = [variable.graph, variable.name]

      private

      # A slot's own scope is named for its variable's op, which has the outer scopes in its name already.
      def declare_slot(primary, name, dtype:, initializer:, shape:)
        scope = get_variable_scope
        own_scope = TensorStream::VariableScope.new(name: scope.innermost_name, initializer: scope.initializer)
        VariableDeclarations.declare(own_scope, name, dtype:, initializer:, shape:, trainable: false, name_scope: scope.name).tap do |slot|
          numbered_in, stem = scope.series
          next unless stem && name.to_s.empty?

          slot.graph.variable_names.former_slots.add(slot.name, primary, self, [numbered_in, stem.delete_prefix("#{primary.op.name}/")])
        end
      end
    end

    # Each optimizer casts its settings to the variable's type, and in float16 an epsilon becomes 0.
    module HalfSettings
      protected

      def apply_dense(grad, var) = BuildContext.with(half_cast_type: :float32) { super(grad, var) }
    end

    # Adam takes `lazy: true`, and like the others keeps its settings out of float16.
    module LazyAdam
      # @param lazy [Boolean] in a table that is gathered from, rows with no gradient keep their values and moments
      def initialize(*settings, lazy: false, **options)
        @lazy = lazy
        super(*settings, **options)
      end

      protected

      def apply_dense(grad, var)
        update = BuildContext.with(half_cast_type: :float32) { super(grad, var) }
        return update unless @lazy && Optimization.gathered?(var)

        update.options[:lazy] = true
        Ops::Composite.mark(update, :lazy_adam, nil)
      end
    end

    # A float16 learning rate decays in float16, where the step count overflows.
    module HalfDecay
      def exponential_decay(learning_rate, *schedule, **options)
        HalfPrecision.compute(learning_rate) { |rate| super(rate, *schedule, **options) }
      end
    end
  end
end
