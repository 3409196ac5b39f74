# frozen_string_literal: true

module TensorStreamRs
  module Naming
    # The registry of one graph's variables. It keeps their names unique, finds them by name or by scope, and knows
    # what each was called in 0.1.0, for old checkpoints.
    class VariableNames
      attr_reader :former_slots

      # The names of the {IntegerArrays}.
      attr_reader :integer_arrays

      def initialize(graph)
        @graph = graph
        @by_name = {}
        @by_requested_name = {}
        @former_names = {}
        @name_scope_paths = {}
        @copies = {}
        @last_suffixes = Hash.new(0)
        @indexed_count = 0
        @integer_arrays = Set.new
        @former_slots = FormerSlots.new(self)
      end

      # The variable that has `name`.
      def [](name)
        index_loaded_variables
        @by_name[name]
      end

      # The first variable that asked for `name`. It may have been given a suffix.
      def requested(name)
        index_loaded_variables
        @by_requested_name[name]
      end

      # Registers a new variable, adding a suffix to its name if that is taken.
      # @param former [String] its name in 0.1.0
      # @param path [String, nil] its name under the name scope, by which {#within} also finds it
      def claim(variable, former:, path: nil)
        requested_name = variable.name
        name = unused_name(requested_name)
        variable.name = name
        @by_name[name] = variable
        @by_requested_name[requested_name] ||= variable
        @former_names[name] = former
        @name_scope_paths[name] = path
      end

      # The further Variable objects that `get_variable` gave when it shared this one.
      def copies(name)
        @copies[name] ||= []
      end

      # The name that 0.1.0 gave the variable: only its innermost scope, and no suffix.
      def former(name) = @former_names.fetch(name, name)

      # Whether the variable was loaded from a graph file, and not declared.
      def from_file?(name) = !@former_names.key?(name)

      def former_names
        index_loaded_variables
        @by_name.keys.to_set { |name| former(name) }
      end

      # The items of a collection whose names `scope` matches from the start, as in TensorFlow.
      # @param scope [String, Symbol, Regexp, TensorStream::VariableScope]
      def within(scope, items)
        scope = scope.name && "#{scope.name}/" if scope.is_a?(TensorStream::VariableScope)
        return items.dup if scope.to_s.empty?

        pattern = prefix_pattern(scope)
        found = items.select do |item|
          names_of(item).any? { |name| pattern.match?(name) }
        end
        variables = found.grep(TensorStream::Variable) #: Array[untyped]
        former_slots.note_filtered(variables)
        found
      end

      def inspect = "#<#{self.class}>"

      private

      def unused_name(requested_name)
        name = requested_name
        while self[name] || @graph.node_added?(name)
          @last_suffixes[requested_name] += 1
          name = Naming.numbered(requested_name, @last_suffixes[requested_name])
        end
        name
      end

      # Matches the scope as plain text or, if it is a valid one, as a regular expression.
      def prefix_pattern(scope)
        text = scope.to_s
        raise TensorStream::ValueError, "the scope #{scope.inspect} is not valid text" unless text.valid_encoding?

        /\A(?:#{Regexp.escape(text)}|#{text})/
      rescue RegexpError
        /\A#{Regexp.escape(scope.to_s)}/
      end

      def names_of(item)
        return [] unless item.respond_to?(:name)

        path = @name_scope_paths[item.name] if item.is_a?(TensorStream::Variable)
        [item.name.to_s, *path]
      end

      # Variables from graph files are added to the collection directly, without {#claim}.
      def index_loaded_variables
        variables = @graph.get_collection(TensorStream::GraphKeys::GLOBAL_VARIABLES)
        while (variable = variables[@indexed_count])
          adopt(variable) unless @by_name.key?(variable.name)
          @indexed_count += 1
        end
      end

      def adopt(variable)
        @by_name[variable.name] = variable
        @by_requested_name[variable.name] ||= variable
      end
    end
  end
end
