# frozen_string_literal: true

module TensorStreamRs
  # How variables get their names, and which names version 0.1.0 and TensorStream gave them.
  # @api private
  module Naming
    def self.join(*parts) = parts.map(&:to_s).reject(&:empty?).join("/")

    def self.numbered(name, number) = number.zero? ? name : "#{name}_#{number}"

    # The names of one graph's variables.
    class VariableNames
      attr_reader :former_slots

      # The names of the {IntegerArrays}.
      attr_reader :integer_arrays

      def initialize(graph)
        @graph = graph
        @by_name = {}
        @by_request = {}
        @former = {}
        @paths = {}
        @copies = {}
        @suffixes = Hash.new(0)
        @indexed = 0
        @integer_arrays = Set.new
        @former_slots = FormerSlots.new(self)
      end

      # The variable that has `name`.
      def [](name)
        catch_up
        @by_name[name]
      end

      # The first variable that asked for `name`. It may have been given a suffix.
      def requested(name)
        catch_up
        @by_request[name]
      end

      # Registers a new variable, adding a suffix to its name if that is taken.
      # @param path [String, nil] its name under the name scope, by which collections also find it
      def claim(variable, former:, path: nil)
        name = request = variable.name
        name = Naming.numbered(request, @suffixes[request] += 1) while self[name] || @graph.node_added?(name)
        variable.name = name
        @by_name[name] = variable
        @by_request[request] ||= variable
        @former[name] = former
        @paths[name] = path
      end

      # The further objects that `get_variable` gave for a variable.
      def copies(name) = (@copies[name] ||= [])

      # The name that 0.1.0 gave the variable: only its innermost scope, and no suffix.
      def former(name) = @former.fetch(name, name)

      def from_file?(name) = !@former.key?(name)

      def former_names
        catch_up
        @by_name.keys.to_set { |name| former(name) }
      end

      # The items whose names `scope` matches from the start, as in TensorFlow.
      # @param scope [String, Symbol, Regexp, TensorStream::VariableScope]
      def within(scope, items)
        scope = scope.name && "#{scope.name}/" if scope.is_a?(TensorStream::VariableScope)
        return items.dup if scope.to_s.empty?

        pattern = start_pattern(scope)
        found = items.select { |item| paths(item).any? { |path| pattern.match?(path) } }
        variables = found.grep(TensorStream::Variable) #: Array[untyped]
        former_slots.note_filtered(variables)
        found
      end

      def inspect = "#<#{self.class}>"

      private

      def start_pattern(scope)
        raise TensorStream::ValueError, "the scope #{scope.inspect} is not valid text" unless scope.to_s.valid_encoding?

        /\A(?:#{Regexp.escape(scope.to_s)}|#{scope})/
      rescue RegexpError
        /\A#{Regexp.escape(scope.to_s)}/
      end

      def paths(item)
        return [] unless item.respond_to?(:name)

        [item.name.to_s, *(@paths[item.name] if item.is_a?(TensorStream::Variable))]
      end

      # Variables from graph files arrive with their names.
      def catch_up
        variables = @graph.get_collection(TensorStream::GraphKeys::GLOBAL_VARIABLES)
        while (variable = variables[@indexed])
          adopt(variable) unless @by_name.key?(variable.name)
          @indexed += 1
        end
      end

      def adopt(variable)
        @by_name[variable.name] = variable
        @by_request[variable.name] ||= variable
      end
    end
  end
end
