# frozen_string_literal: true

require_relative "variable_types"

module TensorStreamRs
  module Host
    # Two optimizers share any slots that get one name, and one optimizer gives a reused variable slots for each use.
    module OptimizerSlots
      protected

      def var_key(variable) = [variable.graph, variable.name]

      private

      # A slot's own scope is named for its variable's op, which has the outer scopes in its name already.
      def declare_slot(primary, name, dtype:, initializer:, shape:)
        scope = get_variable_scope
        own_scope = TensorStream::VariableScope.new(name: scope.innermost_name, initializer: scope.initializer)
        VariableTypes.declare(own_scope, name, dtype:, initializer:, shape:, trainable: false, name_scope: scope.name).tap do |slot|
          numbered_in, stem = scope.series
          next unless stem && name.to_s.empty?

          slot.graph.variable_names.former_slots.add(slot.name, primary, self, [numbered_in, stem.delete_prefix("#{primary.op.name}/")])
        end
      end

      TensorStream::Train::Optimizer.prepend(self)
    end
  end
end
