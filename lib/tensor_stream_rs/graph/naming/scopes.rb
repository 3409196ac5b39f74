# frozen_string_literal: true

module TensorStreamRs
  module Naming
    # Implements `variable_scope` for one graph. A scope nests inside the `variable_scope` blocks around it. One that
    # was opened with no block stays current, as nothing closes it, but later scopes do not nest inside it.
    class Scopes
      # TensorStream yields a scope's name where TensorFlow yields the scope. This lets that String serve as both.
      module Handle
        def name = itself

        def reuse_variables
          scope = TensorStream.get_default_graph.variable_scopes.resolve(self).scope
          scope&.reuse_variables
        end
      end

      # What `variable_scope` was given: the existing `scope` that it enters again, if any, and its innermost `name`.
      Target = Struct.new(:scope, :name)

      # The scopes on which `reuse_variables` was called.
      attr_reader :reusing

      def initialize(graph)
        @graph = graph
        @reusing = Set.new.compare_by_identity
        @suffixes = {}.compare_by_identity
        # By identity: the very String that a scope gave out enters it again, and an equal one opens a new scope.
        @targets_by_string = {}.compare_by_identity
      end

      # The names of the scopes that were opened in `scope`, each with the last suffix tried for it.
      def suffixes(scope)
        @suffixes[scope] ||= {}
      end

      # @param given [String, Symbol, TensorStream::VariableScope, nil] a new name. A scope, its `name`, or the String
      #   that its block was given enters that scope again, from anywhere.
      # @param default_name [String, nil] used if `given` is nil, with a suffix if it is taken
      def open(given, default_name, reuse:, initializer:)
        current = TensorStream.get_variable_scope
        target = resolve(given)
        if target.name.nil? && default_name
          series = Series.new(current, default_name)
          target = Target.new(target.scope, unused_name(current, default_name))
        end
        current.register_name(target.name || "")

        scope = new_scope(target, series, reuse:, initializer:)
        stack << scope
        return scope unless block_given?

        inside(scope) { yield handle_for(scope) }
      end

      # @return [Target]
      def resolve(given)
        return Target.new(given, given.innermost_name) if given.is_a?(TensorStream::VariableScope)

        @targets_by_string[given] || Target.new(nil, given)
      end

      def inspect = "#<#{self.class}>"

      private

      # TensorStream's own stack of scopes, whose first is the root.
      def stack = Thread.current[:tensor_stream_variable_scope]

      def new_scope(target, series, reuse:, initializer:)
        outer = BuildContext.current.variable_scope || stack.first
        reentered = target.scope
        path = reentered ? Naming.join(reentered.name) : Naming.join(outer.name, target.name)
        scope = TensorStream::VariableScope.new(name: path.empty? ? nil : path, reuse:, initializer:)
        scope.nest([reentered, outer].compact, target.name, series)
        @targets_by_string[path] = Target.new(scope, target.name)
        scope
      end

      def inside(scope, &block)
        BuildContext.with(variable_scope: scope) do
          @graph.name_scope(scope.innermost_name) { block.call }
        end
      ensure
        stack.pop
      end

      def handle_for(scope)
        handle = scope.name.to_s.dup.extend(Handle)
        @targets_by_string[handle] = Target.new(scope, handle)
        handle
      end

      def unused_name(scope, name)
        used = suffixes(scope)
        return name unless used.key?(name)

        used[name] += 1 while used.key?("#{name}_#{used[name]}")
        "#{name}_#{used[name]}"
      end
    end
  end
end
