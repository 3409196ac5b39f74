# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # Three of a graph's scopes do not work as TensorFlow's do.
    module GraphScopes
      # TensorFlow's programs read these before anything is added to them.
      STANDARD_COLLECTIONS = %w[update_ops losses regularization_losses local_variables].freeze

      # TensorStream ignores the scope, and gives nil for an empty collection.
      def get_collection(name, options = {})
        scope = options.is_a?(Hash) ? options[:scope] : options
        items = super
        return variable_names.within(scope, items || []) if scope
        return [] if items.nil? && STANDARD_COLLECTIONS.include?(name.to_s)

        items
      end

      # TensorStream leaves this graph as the default when the block raises or breaks out.
      def as_default
        TensorStream::Graph.get_default_graph # So that there is one to go back to.
        FiberLocal.with(:tensor_stream_current_graph, self) { yield self if block_given? }
        self
      end

      # In TensorStream an inner block drops the dependencies of the blocks around it. Only nil should do that.
      def control_dependencies(inputs = [], &)
        inputs &&= [get_dependency_scope, inputs].flatten.compact
        super
      end
    end
  end
end
