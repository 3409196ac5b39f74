# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # Each evaluator has a store of its own, which never frees a graph's values. Give them one that the graph owns.
    module VariableStorage
      def exists?(graph, name) = Variables.of(graph).key?(name)

      def read_value(graph, name) = Variables.of(graph).read(name)

      def assign_value(graph, name, value) = Variables.of(graph).write(name, value)
      alias_method :create_variable, :assign_value

      def clear_variables(graph) = Variables.of(graph).clear

      # The values that were assigned before this gem was loaded.
      def release_earlier_values(graph) = @variables.delete(graph.object_id).to_h # standard:disable Lint/HashCompareByIdentity
    end
  end
end
