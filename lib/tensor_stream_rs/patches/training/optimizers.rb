# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # Optimizers misread `grad_loss`, fail on a nil gradient, and build steps that train nothing.
    # They keep their settings in float32, whatever the model's type.
    module OptimizerSteps
      def compute_gradients(loss, var_list: nil, grad_loss: nil)
        if var_list
          Optimization.check_var_list(var_list)
          return Optimization.gradients(loss, var_list, grad_loss)
        end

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
        has_float64 = pairs.any? { |_gradient, variable| variable.data_type == :float64 }
        float_type = has_float64 ? :float64 : :float32
        BuildContext.with(float_type:) { super(pairs, global_step:, name:) }
      end
    end

    # A slot is a variable in which an optimizer keeps state, such as a momentum, for a `primary` variable. In
    # TensorStream two optimizers share any slots that get one name, one optimizer gives a reused variable slots for
    # each use, and slots are always float32.
    module OptimizerSlots
      def create_slot_var(primary, initializer, name, shape)
        dtype = HalfPrecision.half?(primary) ? :float32 : primary.data_type
        scope = get_variable_scope
        # The innermost scope is named for the primary's op, which has the outer scopes in its name already.
        flat_scope = TensorStream::VariableScope.new(name: scope.innermost_name, initializer: scope.initializer)
        options = {trainable: false, name_scope: scope.name}
        slot = VariableDeclarations.declare(flat_scope, name, dtype:, initializer:, shape:, **options)

        series = scope.series
        note_former_slot(slot, primary, series) if series && name.to_s.empty?
        slot
      end

      protected

      # TensorStream's key is the op, and each `get_variable` makes a new one.
      def var_key(variable) = [variable.graph, variable.name]

      private

      # For restoring the checkpoints of 0.1.0.
      def note_former_slot(slot, primary, series)
        optimizer_name = series.name.delete_prefix("#{primary.op.name}/")
        optimizer_series = Naming::Series.new(series.scope, optimizer_name)
        slot.graph.variable_names.former_slots.add(slot.name, primary, self, optimizer_series)
      end
    end

    # Each optimizer casts its settings to the variable's type, and in float16 an epsilon becomes 0.
    module HalfSettings
      protected

      def apply_dense(grad, var)
        BuildContext.with(half_cast_type: :float32) { super(grad, var) }
      end
    end

    # TensorStream's Adam updates every row of an embedding table in every step, and has no `lazy:`. It also has the
    # fault of {HalfSettings}, which is mended here because a method may have only one patch.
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
