# frozen_string_literal: true

module TensorStreamRs
  module Host
    # A variable scope searches a list of every name ever used in it, in any graph. So making slots is quadratic,
    # and a model built a second time names its slots differently from its own checkpoint. Keep a table per graph.
    module ScopeNames
      def used_names = last_suffixes.keys

      def register_name(name)
        last_suffixes[name] ||= 1
      end

      def unused_name(name)
        suffixes = last_suffixes
        return name unless suffixes.key?(name)

        suffixes[name] += 1 while suffixes.key?("#{name}_#{suffixes[name]}")
        "#{name}_#{suffixes[name]}"
      end

      private

      def last_suffixes = (TensorStream.get_default_graph.scope_names[self] ||= {})

      TensorStream::VariableScope.prepend(self)

      # Holds the tables, so that they end with the graph.
      module Tables
        def scope_names = (@scope_names ||= {}.compare_by_identity)

        def reset
          @scope_names = nil
          super
        end

        TensorStream::Graph.prepend(self)
      end

      # Chooses the name before TensorStream searches for one.
      module Choice
        def variable_scope(scope = nil, default_name = nil, **options, &block)
          scope ||= default_name && get_variable_scope.unused_name(default_name)
          super(scope, **options, &block)
        end

        TensorStream::Utils.prepend(self)
      end
    end
  end
end
