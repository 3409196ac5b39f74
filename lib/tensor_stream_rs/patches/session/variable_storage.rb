# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream keeps variables' values in a store for each evaluator, which never frees those of a graph that is
    # gone. This sends the Ruby evaluator to the {Variables} that the graph owns, and that the engine uses too.
    module VariableStorage
      def exists?(graph, name) = Variables.of(graph).key?(name)

      def read_value(graph, name) = Variables.of(graph).read(name)

      def assign_value(graph, name, value) = Variables.of(graph).write(name, value)
      alias_method :create_variable, :assign_value

      def clear_variables(graph) = Variables.of(graph).clear

      # Removes and gives the values that were assigned before this gem was loaded.
      def release_earlier_values(graph)
        @variables.delete(graph.object_id).to_h # standard:disable Lint/HashCompareByIdentity
      end
    end
  end
end
