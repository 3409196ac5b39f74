# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # A variable scope inherits neither `reuse` nor an initializer from those around it. It also searches a list of
    # every name ever used in it, in any graph. So making slots is quadratic, and a model that is built a second time
    # names its slots differently.
    module ScopeState
      # @return [Naming::Series, nil] for a scope that took a default name, the series in which it was numbered
      attr_reader :series

      # {Naming::Scopes} calls this on each scope that it opens.
      # @param outer_scopes [Array<TensorStream::VariableScope>] those that it inherits from, nearest first
      def nest(outer_scopes, innermost_name, series)
        @outer_scopes = outer_scopes
        @innermost_name = innermost_name
        @series = series
      end

      # The last part of `name`, as it was given to `variable_scope`.
      def innermost_name = @outer_scopes ? @innermost_name : name

      def reuse
        setting = super || @outer_scopes&.filter_map(&:reuse)&.first
        return setting if setting

        true if graph_scopes.reusing.include?(self)
      end

      # Turns `reuse` on from here. The graph remembers it, because the outermost scope outlives a reset.
      def reuse_variables
        graph_scopes.reusing << self
        nil
      end

      def initializer
        super || @outer_scopes&.filter_map(&:initializer)&.first
      end

      def used_names = graph_scopes.suffixes(self).keys

      def register_name(name)
        graph_scopes.suffixes(self)[name] ||= 1
      end

      private

      def graph_scopes = TensorStream.get_default_graph.variable_scopes
    end
  end
end
