# frozen_string_literal: true

require_relative "../variables"

module TensorStreamRs
  module Host
    # Each evaluator has a store of its own, which never lets a graph's values go. Give them one that the graph owns.
    module VariableStorage
      def exists?(graph, name) = Variables.of(graph).key?(name)

      def read_value(graph, name) = Variables.of(graph).read(name)

      def assign_value(graph, name, value) = Variables.of(graph).write(name, value)
      alias_method :create_variable, :assign_value

      def clear_variables(graph) = Variables.of(graph).clear

      # The values that were assigned before this gem was loaded.
      def release_earlier_values(graph) = @variables.delete(graph.object_id).to_h # standard:disable Lint/HashCompareByIdentity

      TensorStream::RubyStorageManager.prepend(self)

      # The graph's side.
      module Owner
        def native_variables
          @native_variables || begin
            fresh = Variables.new
            TensorStream::RubyStorageManager.current_storage_manager.release_earlier_values(self).each { |name, value| fresh.write(name, value) }
            @native_variables ||= fresh
          end
        end

        TensorStream::Graph.prepend(self)
      end
    end
  end
end
