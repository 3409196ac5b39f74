# frozen_string_literal: true

module TensorStreamRs
  class Bridge
    # Tells the engine which variables a node reads or writes. Each is a pair of its storage and its declared type.
    # @api private
    class VariableOptions
      def initialize
        @declared = {}.compare_by_identity
      end

      # @return [Hash, nil] nil for a node that uses no variable
      def of(node)
        variables = variables(node)
        return unless variables
        return {variables:} unless node.operation == :assign

        {variable_shape: declared_shape(node), variables:}
      end

      # @return [Array, nil] the variables of a node that writes any
      def written_by(node)
        traits = Traits[node.operation.to_sym]
        variables(node) if traits.variable == :assign || traits.updates
      end

      private

      def variables(node)
        traits = Traits[node.operation.to_sym]
        if traits.variable == :read
          [read_by(node)]
        elsif traits.variable == :assign
          name = node.options[:var_name]
          name ? [named(node.graph, name)] : first_inputs(node, 1)
        elsif (count = traits.updates)
          first_inputs(node, count)
        elsif (name = node.options[:unless_initialized])
          [named(node.graph, name)]
        end
      end

      def read_by(node)
        name = node.options[:var_name] || node.name
        [Variables.of(node.graph).handle(name), node.data_type&.to_s]
      end

      def named(graph, name) = [Variables.of(graph).handle(name), declared(graph, name)&.data_type&.to_s]

      def first_inputs(node, count)
        reads = node.inputs.first(count).filter_map { |input| Translation.variable_behind(input) }
        reads.map { |read| read_by(read) }
      end

      # A length of 0 stands for one that is not known yet.
      def declared_shape(node)
        shape = declared(node.graph, node.options[:var_name])&.shape&.shape
        shape if shape&.all? { |length| length.is_a?(Integer) && length > 0 }
      end

      def declared(graph, name)
        @declared[graph] = Variables.declared(graph) unless @declared[graph]&.key?(name)
        @declared.fetch(graph)[name]
      end
    end
  end
end
