# frozen_string_literal: true

require_relative "../naming/scopes"

module TensorStreamRs
  module Host
    # A variable scope knows nothing of those around it. It also searches a list of every name ever used in it, in any
    # graph, so making slots is quadratic, and a model built a second time names its slots differently.
    module ScopeNames
      # For a scope with a default name: the scope in which that was numbered, and the name.
      attr_reader :series

      def nest(outer_scopes, innermost_name, series)
        @outer_scopes, @innermost_name, @series = outer_scopes, innermost_name, series
      end

      # The last part of `name`, as it was given to `variable_scope`.
      def innermost_name = @outer_scopes ? @innermost_name : name

      def reuse = super || @outer_scopes&.any?(&:reuse)

      def initializer = super || @outer_scopes&.filter_map(&:initializer)&.first

      def used_names = last_suffixes.keys

      def register_name(name)
        last_suffixes[name] ||= 1
      end

      private

      def last_suffixes = TensorStream.get_default_graph.variable_scopes.suffixes(self)

      TensorStream::VariableScope.prepend(self)

      # Holds the names, so that they end with the graph. `get_collection` ignores its scope.
      module Tables
        def variable_scopes = (@variable_scopes ||= Naming::Scopes.new(self))

        def variable_names = (@variable_names ||= Naming::VariableNames.new(self))

        def get_collection(name, options = {})
          scope = options.is_a?(Hash) ? options[:scope] : options
          scope ? variable_names.within(scope, super || []) : super
        end

        def reset
          @variable_scopes = @variable_names = nil
          super
        end

        TensorStream::Graph.prepend(self)
      end

      # Opens scopes that nest.
      module Opening
        def variable_scope(scope = nil, default_name = nil, reuse: nil, initializer: nil, &block)
          get_default_graph.variable_scopes.open(scope, default_name, reuse:, initializer:, &block)
        end

        def __v_scope_name = get_variable_scope.name.to_s

        TensorStream::Utils.prepend(self)
      end
    end
  end
end
