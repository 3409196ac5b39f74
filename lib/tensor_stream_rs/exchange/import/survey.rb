# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Collects all that a model needs and that we lack, so that one error can name it.
    class Survey
      MOST_NAMED = 50

      def initialize(definition)
        @functions = definition.functions
        @lacks = {}
        @refused = {}.compare_by_identity
        [definition.body, *@functions.values].each { |body| check_body(body) }
        (definition.body.inputs + definition.body.outputs).map(&:type).grep(Unsupported) { |lack| note(lack.message) }
      end

      def refused?(node) = @refused.key?(node)

      def note(lack) = @lacks[lack.scrub[0, 200].to_s] = true

      def conclude
        return if @lacks.empty?

        named = [*@lacks.keys.first(MOST_NAMED), *("#{@lacks.size - MOST_NAMED} more" if @lacks.size > MOST_NAMED)]
        raise FormatError, "it needs what is not supported: #{named.join("; ")}"
      end

      private

      def check_body(body)
        body.weights.each_value { |weight| note(weight.message) if weight.is_a?(Unsupported) }
        body.nodes.each do |node|
          node.attributes.values.grep(Body) { |inner| check_body(inner) }
          lacks = lacks_of(node).each { |lack| note(lack) }
          @refused[node] = true if lacks.any?
        end
      end

      def lacks_of(node)
        unread = node.attributes.values.grep(Unsupported).map(&:message)
        return unread if @functions.key?(node.op)

        rule = Call.rule(node.op) or return [*unread, "the op #{node.op}"]
        keywords = rule.parameters.filter_map { |kind, name| name if %i[key keyreq].include?(kind) }
        unread + node.attributes.keys.reject { |name| keywords.include?(Call.keyword(name)) }.map { |name| "#{node.op} with the attribute #{name}" }
      end
    end
  end
end
