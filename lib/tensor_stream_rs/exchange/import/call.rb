# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # One node that is being imported. Each op's rule is a method of this class, which takes the node's inputs by position
    # and its attributes, in snake case, by keyword. So its parameters say what is supported.
    class Call
      include Building

      @rules = {}

      class << self
        # @yieldreturn [Value, Array<Value>] the outputs; a sequence is an inner Array
        def define(*ops, &rule)
          ops.each { |op| @rules[op] = instance_method(define_method("import #{op}", _ = rule)) }
        end

        def rule(op) = @rules[op]

        def ops = @rules.keys

        def keyword(attribute) = attribute.scrub.gsub(/(?<=[a-z])(?=[A-Z])/, "_").downcase.to_sym
      end

      def initialize(node, scope)
        @node = node
        @scope = scope
      end

      # @return [Array] the outputs of the rule for `op`
      def run(op, inputs, attributes = {})
        results = Call.rule(op).bind_call(self, *inputs, **attributes)
        return results if results.is_a?(Array)

        results.origin ||= Value::Origin.new(op, inputs, attributes) unless results.constant
        [results]
      end

      def opset = @node.opset

      def output_count = @node.outputs.size

      def wanted?(position) = !@node.outputs[position].nil?

      # Builds a branch or a loop's body in place.
      def inline(body, inputs = []) = @scope.inner(body, inputs)

      # The entry of `choices` for an attribute's value.
      def choose(attribute, value, choices) = choices.fetch(value) { raise Unsupported, "#{attribute} = #{value.inspect}" }

      # The elements of an input that must be a constant.
      def fixed(value, role) = value.constant ? value.known : raise(Unsupported, "#{role} that is not a constant")

      # The shape of an input, where every length must be known.
      def fixed_dims(value, role) = value.dims&.all? ? value.dims : raise(Unsupported, "#{role} of unknown shape")

      # A list that is an attribute in old opsets and an input in new ones: an Array if it is known, and otherwise a value.
      def listed(input, attribute = nil)
        return attribute unless input
        return [] if input.dims == [0]

        input.constant ? Array(input.known) : input
      end
    end
  end
end
