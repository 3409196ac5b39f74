# frozen_string_literal: true

module TensorStreamRs
  module Naming
    # Opens one graph's variable scopes. A scope lies inside the blocks around it. One that was opened with no block
    # stays current, as nothing closes it, but later scopes do not lie inside it.
    class Scopes
      # The String that a scope's block gets also answers as TensorFlow's scope does.
      module Handle
        def name = itself

        def reuse_variables = TensorStream.get_default_graph.variable_scopes.resolve(self).first&.reuse_variables
      end

      # The scopes on which `reuse_variables` was called.
      attr_reader :reusing

      def initialize(graph)
        @graph = graph
        @reusing = Set.new.compare_by_identity
        @suffixes = {}.compare_by_identity
        @handed_out = {}.compare_by_identity
      end

      # The names of the scopes that were opened in `scope`, each with the last suffix tried for it.
      def suffixes(scope) = (@suffixes[scope] ||= {})

      # @param given [String, Symbol, TensorStream::VariableScope, nil] a scope, its `name`, or the String that its
      #   block was given enters that scope again, from anywhere
      def open(given, default_name, reuse:, initializer:)
        current = TensorStream.get_variable_scope
        entered, name = resolve(given)
        series = ([current, default_name] if name.nil? && default_name) #: series?
        name ||= default_name && unused_name(current, default_name)
        current.register_name(name || "")

        outer = BuildContext.current.variable_scope || stack.first
        path = entered ? Naming.join(entered.name) : Naming.join(outer.name, name)
        scope = TensorStream::VariableScope.new(name: (path unless path.empty?), reuse:, initializer:)
        scope.nest([entered, outer].compact, name, series)
        @handed_out[path] = [scope, name]
        stack << scope
        block_given? ? inside(scope) { yield handle(scope) } : scope
      end

      # The scope that is entered again, if any, and the innermost name.
      def resolve(given)
        return [given, given.innermost_name] if given.is_a?(TensorStream::VariableScope)

        @handed_out[given] || [nil, given]
      end

      def inspect = "#<#{self.class}>"

      private

      def stack = Thread.current[:tensor_stream_variable_scope]

      def inside(scope, &block)
        BuildContext.with(variable_scope: scope) { @graph.name_scope(scope.innermost_name) { block.call } }
      ensure
        stack.pop
      end

      def handle(scope) = scope.name.to_s.dup.extend(Handle).tap { |path| @handed_out[path] = [scope, path] }

      def unused_name(scope, name)
        used = suffixes(scope)
        return name unless used.key?(name)

        used[name] += 1 while used.key?("#{name}_#{used[name]}")
        "#{name}_#{used[name]}"
      end
    end
  end
end
