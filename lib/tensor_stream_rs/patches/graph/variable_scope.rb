# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # A variable scope knows nothing of those around it. It also searches a list of every name ever used in it, in any
    # graph, so making slots is quadratic, and a model built a second time names its slots differently.
    module ScopeState
      # For a scope with a default name: the scope in which that was numbered, and the name.
      attr_reader :series

      def nest(outer_scopes, innermost_name, series)
        @outer_scopes, @innermost_name, @series = outer_scopes, innermost_name, series
      end

      # The last part of `name`, as it was given to `variable_scope`.
      def innermost_name = @outer_scopes ? @innermost_name : name

      def reuse
        super || @outer_scopes&.filter_map(&:reuse)&.first || TensorStream.get_default_graph.variable_scopes.reusing.include?(self) || nil
      end

      # Turns `reuse` on from here. The graph remembers it, as the outermost scope outlives a reset.
      def reuse_variables
        TensorStream.get_default_graph.variable_scopes.reusing << self
        nil
      end

      def initializer = super || @outer_scopes&.filter_map(&:initializer)&.first

      def used_names = last_suffixes.keys

      def register_name(name)
        last_suffixes[name] ||= 1
      end

      private

      def last_suffixes = TensorStream.get_default_graph.variable_scopes.suffixes(self)
    end
  end
end
