# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Builds one node of a model as TensorStream nodes.
    #
    # Each file in onnx/ops/ and tensorflow/ops/ has a subclass for one family of ops, with their rules and its own
    # private helpers. What several families need is a module in shared/. To add an op, list it in
    # {Onnx::Families}, and give its family a rule:
    #
    #   define "LeakyRelu" do |x, alpha: 0.01|
    #     where(x > 0, x, x * alpha)
    #   end
    #
    # A rule takes the node's inputs by position, as {Value}s, and its attributes by keyword, in snake case. Its
    # parameters say what is supported: a node with any other attribute is refused. It builds with the methods of
    # {Building} and {Expressions}, and raises {Unsupported} for a case that it does not cover.
    class Importer
      include Building

      # `method_name` is a method of the subclass `family`, and `keywords` are the attributes that it takes. Keeping
      # the UnboundMethods would set off a full garbage collection, as they have no write barrier.
      Rule = Struct.new(:family, :method_name, :keywords)
      RULES = {}

      class << self
        # @yieldreturn [Value, Array<Value>] the output, or each of them. A sequence is an inner Array.
        def define(*ops, &block)
          keywords = block.parameters.filter_map { |parameter| parameter.last if parameter in [:key | :keyreq, _] }
          ops.each do |op|
            # A method, unlike a block, refuses the wrong number of inputs.
            method_name = define_method("import #{op}", _ = block)
            RULES[op] = Rule.new(self, method_name, keywords)
          end
        end

        # @return [Rule, nil]
        def rule_for(op)
          Onnx::Families.load(op)
          RULES[op]
        end

        # The keyword for an attribute: "transA" gives `:trans_a`.
        def keyword(attribute)
          name = attribute.scrub
          return name.to_sym unless name.match?(/[A-Z]/)

          name.gsub(/(?<=[a-z])(?=[A-Z])/, "_").downcase.to_sym
        end

        # Runs the rule for `op`, on behalf of `node`.
        # @return [Array] its outputs
        def run(op, inputs, attributes, node, scope)
          rule = rule_for(op) or raise Unsupported, "the op #{op}"
          result = rule.family.new(node, scope).__send__(rule.method_name, *inputs, **attributes)
          return result if result.is_a?(Array)

          result.origin ||= Value::Origin.new(op, inputs, attributes) unless result.constant
          [result]
        end
      end

      def initialize(node, scope)
        @node = node
        @scope = scope
      end

      private

      def opset = @node.opset

      # See {Import#inference_only?}.
      def inference_only? = @scope.inference_only?

      def output_count = @node.outputs.size

      def output_wanted?(position) = !@node.outputs[position].nil?

      # Builds an ONNX op by its own rule.
      # @return [Value] its first output
      def onnx(op, *inputs, **attributes)
        Importer.run(op, inputs, attributes, @node, @scope).fetch(0)
      end

      # Builds a branch or a loop's body in place.
      # @return [Array] its outputs
      def inline(body, inputs = [], certain: false) = @scope.inner(body, inputs, certain:)

      # The entry of `choices` for an attribute's value. Any other value is not supported.
      def choose(attribute, value, choices)
        choices.fetch(value) { raise Unsupported, "#{attribute} = #{value.inspect}" }
      end

      # The elements of an input that must be a constant.
      # @param role [String] what an error calls it, such as "an axis"
      def constant_value(value, role)
        raise Undetermined, "#{role} that is not a constant" unless value.constant

        value.known
      end

      # The shape of an input whose lengths must all be known.
      def known_shape(value, role)
        dims = value.dims
        raise Undetermined, "#{role} of unknown shape" unless dims&.all?

        dims.compact
      end

      # A list of integers that is an attribute in old opsets, and an input in new ones.
      # @return [Array<Integer>, Value, nil] an Array if it is known; nil if neither is given
      def integer_list(input, attribute = nil)
        return attribute unless input
        return [] if input.dims == [0]

        input.constant ? Array(input.known) : input
      end
    end
  end
end
