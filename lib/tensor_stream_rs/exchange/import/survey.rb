# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Collects all that a model needs and that we lack, so that one error can name it. Missing ops, attributes and
    # types are found before the import, and the rules add the cases that they do not cover.
    class Survey
      MAX_NAMED = 50
      MAX_DESCRIPTION_LENGTH = 200

      def initialize(definition)
        @functions = definition.functions
        @descriptions = Set.new
        @refused = Set.new.compare_by_identity
        @called = []
        @known_calls = Set.new

        body = definition.body
        check_body(body)
        # The list grows as functions call others. One that nothing calls may need anything.
        @called.each { |op| check_body(@functions.fetch(op)) }
        note_unsupported((body.inputs + body.outputs).map(&:type))
        note("inputs that are sequences") if body.inputs.any? { |port| port.container in :array | :array_of_hashes }
        note("outputs that are maps") if body.outputs.any? { |port| port.container == :hash }
      end

      # Whether `node` cannot be given to a rule.
      def refused?(node) = @refused.include?(node)

      # @param description [String] a noun phrase
      def note(description)
        @descriptions << description.scrub[0, MAX_DESCRIPTION_LENGTH].to_s
      end

      # Raises if anything has been noted.
      def conclude(advice: nil)
        return if @descriptions.empty?

        named = @descriptions.first(MAX_NAMED)
        named << "#{@descriptions.size - MAX_NAMED} more" if @descriptions.size > MAX_NAMED
        raise FormatError, "it needs what is not supported: #{named.join("; ")}#{" (#{advice})" if advice}"
      end

      private

      def note_unsupported(items)
        items.each { |item| note(item.message) if item.is_a?(Unsupported) }
      end

      def check_body(body)
        note_unsupported(body.weights.values)
        body.nodes.each do |node|
          @called << node.op if @functions.key?(node.op) && @known_calls.add?(node.op)
          next if node.literal || plainly_supported?(node)

          node.subgraphs.each { |subgraph| check_body(subgraph) }
          problems = problems_of(node)
          problems.each { |problem| note(problem) }
          @refused << node if problems.any?
        end
      end

      # Nearly every node has a rule that takes all its attributes, and so needs no list of problems.
      def plainly_supported?(node)
        rule = Importer.rule_for(node.op)
        return false unless rule

        node.attributes.all? do |name, value|
          !(value in Body | Unsupported) && rule.keywords.include?(Importer.keyword(name))
        end
      end

      def problems_of(node)
        problems = node.attributes.values.grep(Unsupported).map(&:message)
        return problems if @functions.key?(node.op)

        rule = Importer.rule_for(node.op)
        return problems << "the op #{node.op}" unless rule

        unknown = node.attributes.keys.reject { |name| rule.keywords.include?(Importer.keyword(name)) }
        problems + unknown.map { |name| "#{node.op} with the attribute #{name}" }
      end
    end
  end
end
