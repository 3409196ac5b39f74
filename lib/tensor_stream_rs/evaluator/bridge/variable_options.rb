# frozen_string_literal: true

module TensorStreamRs
  class Bridge
    # Tells the engine which variables a node reads or writes. TensorStream refers to a variable by its name; the
    # engine takes a *reference*, which is a pair of its storage and its declared type.
    # @api private
    class VariableOptions
      def initialize
        @declared_by_graph = {}.compare_by_identity
      end

      # @return [Hash, nil] the options for the node's record; nil if it uses no variable
      def of(node)
        variables = references(node)
        return unless variables
        return {variables:} unless node.operation == :assign

        {variable_shape: declared_shape(node), variables:}
      end

      # @return [Array, nil] the references of a node that writes any variable
      def written_by(node)
        traits = Traits[node.operation.to_sym]
        references(node) if traits.variable == :assign || traits.updates
      end

      private

      def references(node)
        traits = Traits[node.operation.to_sym]
        if traits.variable == :read
          [reference_for_read(node)]
        elsif traits.variable == :assign
          name = node.options[:var_name]
          name ? [reference_by_name(node.graph, name)] : references_for_inputs(node, 1)
        elsif (count = traits.updates)
          references_for_inputs(node, count)
        elsif (name = node.options[:unless_initialized])
          [reference_by_name(node.graph, name)]
        end
      end

      def reference_for_read(node)
        name = node.options[:var_name] || node.name
        storage = Variables.of(node.graph).handle(name)
        [storage, node.data_type&.to_s]
      end

      def reference_by_name(graph, name)
        storage = Variables.of(graph).handle(name)
        [storage, declared_variable(graph, name)&.data_type&.to_s]
      end

      # For a node whose first `count` inputs are variables.
      def references_for_inputs(node, count)
        reads = node.inputs.first(count).filter_map { |input| Translation.variable_behind(input) }
        reads.map { |read| reference_for_read(read) }
      end

      # The shape that an assigned value must have, if all of it is known. Here a length of 0 means unknown.
      def declared_shape(node)
        variable = declared_variable(node.graph, node.options[:var_name])
        dims = variable&.shape&.shape
        dims if dims&.all? { |length| length.is_a?(Integer) && length > 0 }
      end

      # The graph's variables are listed again on a miss, as it may have gained some.
      def declared_variable(graph, name)
        @declared_by_graph[graph] = Variables.declared(graph) unless @declared_by_graph[graph]&.key?(name)
        @declared_by_graph.fetch(graph)[name]
      end
    end
  end
end
