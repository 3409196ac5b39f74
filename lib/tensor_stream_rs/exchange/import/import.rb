# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Builds a {Definition} in the default graph.
    class Import
      # Functions that call functions could otherwise expand a small file without end.
      MOST_NODES = 1_000_000

      attr_reader :survey

      # @param variables [Hash{Tensor => TensorStream::Variable}] what stands for some of the initializers, by identity
      def initialize(definition, variables: {}.compare_by_identity)
        @definition = definition
        @variables = variables
        @survey = Survey.new(definition)
        @count = 0
        @folding = Folding.new
      end

      # @param given [Hash{String => TensorStream::Tensor}] for some of the inputs; the others get placeholders
      # @param apart [Boolean] whether the graph is the model's own, with TensorFlow's numerics
      # @return [Array] the {Results}, and the node that each input is fed to
      def build(given = {}, apart: false)
        body, scope = @definition.body, Scope.new(self)
        ports = body.inputs.select { |port| given.key?(port.name) || !body.weights.key?(port.name) }
        nodes = ports.to_h { |port| [port.name, given[port.name] || placeholder(port)] }
        inputs = ports.to_h { |port| [port.name, nodes[port.name] ? input(port, nodes[port.name]) : port.type] }
        outputs = BuildContext.with(call_site: CallSite.capture, check_shapes: false) do
          @folding.during { scope.build(body, inputs) }
        end
        @survey.note("inputs and outputs that are not tensors") if outputs.any?(Array)
        @survey.conclude
        body.outputs.zip(outputs) { |port, value| check_type(port, value) }
        values = scope.values.select { |_, value| value.is_a?(Value) }
        widths = DeclaredWidths.new(nodes.values.grep(TensorStream::Tensor)) unless apart
        [Results.new(body, values, widths), nodes]
      end

      # As {#build}, in a new graph with TensorFlow's numerics.
      def build_apart
        graph = TensorStream::Graph.new
        graph.numerics = :tensorflow
        graph.as_default { return build(apart: true) }
      end

      def function(op) = @definition.functions[op]

      def count_node
        raise LimitError, "it has more than #{MOST_NODES} nodes" if (@count += 1) > MOST_NODES
      end

      # Nodes that are built in the block are named after the file's.
      def on_behalf_of(node, &)
        TensorStream.get_default_graph.name_scope((node.name.empty? ? node.op : node.name).scrub.delete_prefix("/"), &)
      end

      def weight(tensor)
        variable = @variables[tensor] or return Value.constant(tensor)

        (tensor.dtype == :float16) ? Unrounded.new(Value.of(variable)) : Value.of(variable)
      end

      private

      def check_type(port, value)
        return if port.type.nil? || port.type == value.dtype

        raise FormatError, "the output #{port.name.inspect} is declared as #{port.type}, but computed as #{value.dtype}"
      end

      def placeholder(port)
        TensorStream.placeholder(port.type, shape: Inference::Dims.from(port.shape), name: port.name.scrub) if port.type.is_a?(Symbol)
      end

      # Under `:ruby` numerics an integer may have outgrown its type, and must not wrap on its way into the model.
      def within_type(node)
        return node unless Inference::Types.integer?(node.data_type)

        TensorStream._op(:cast, node, data_type: node.data_type, checked: true)
      end

      # The import relies on the known lengths, so a feed must keep to them even under `:ruby` numerics.
      def input(port, given)
        node = within_type(given)
        shapes = [Inference::Dims.from(port.shape), node.shape.shape].compact
        return Value.of(node) if shapes.empty?

        Value.of(TensorStream._op(:ensure_shape, node, Value.from(Inference::Dims.merge(shapes).map { |length| length || -1 }).node))
      end
    end
  end
end
