# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Builds a {Definition} in the default graph. Its {Scope}s build the nodes, and this holds what they share.
    class Import
      # Functions that call functions could otherwise expand a small file without end.
      MAX_NODES = 1_000_000

      # @return [Survey]
      attr_reader :survey

      # @return [CacheTracker, nil] only for a decoder that is imported for inference
      attr_reader :cache_tracker

      # @return [Trace, nil]
      attr_reader :trace

      # @param variables [Hash{Tensor => TensorStream::Variable}] what stands for some of the weights, by identity
      # @param inference_only [Boolean] see {#inference_only?}
      # @param trace [Trace, nil] which answers what inference cannot
      def initialize(definition, variables: {}.compare_by_identity, inference_only: false, trace: nil)
        @trace = trace
        @undetermined = []
        @ranks_vary = false
        @definition = definition
        @inference_only = inference_only
        @variables = variables
        @survey = Survey.new(definition)
        @node_count = 0
        @caches = CachePorts.new(inference_only ? body.required_inputs : [], body.outputs)
        @cache_tracker = (CacheTracker.new if @caches.growing.any?)
      end

      # @param given [Hash{String => TensorStream::Tensor}] for some of the inputs; the others get placeholders
      # @return [Results]
      def build(given = {})
        building do
          inputs = input_nodes(given)
          widths = DeclaredWidths.new(inputs.values)
          values = build_values(inputs)
          refuse_undetermined unless complete?
          Results.new(body, inputs, values, widths, @caches)
        end
      end

      # As {#build}, in a graph of its own, which has TensorFlow's numerics. Unless it has a trace, it leaves out the
      # values that are {Undetermined}, and all that follow from them.
      # @param overridden [Array<String>] the inputs with a default that get a placeholder too
      def build_apart(overridden = [])
        graph = TensorStream::Graph.new
        graph.numerics = :tensorflow
        graph.keep_subnormals if @definition.classic?
        graph.as_default do
          building do
            inputs = input_nodes(overridden.to_h { |name| [name, nil] })
            trace&.connect(inputs)
            values = build_values(inputs)
            refuse_undetermined if trace && !complete?
            return Results.new(body, inputs, values, nil, @caches)
          end
        end
      end

      # Whether every value was built.
      def complete? = @undetermined.empty?

      # Whether some rank depends on the feeds. The file's word for the ranks after it then holds only for some.
      def ranks_vary? = @ranks_vary

      def note_varying_rank
        @ranks_vary = true
      end

      # @param description [String] as for {Survey#note}
      def note_undetermined(description)
        @undetermined << description
      end

      # Whether the graph is never trained or exported, so that rules may build ops that have no gradient or export.
      def inference_only? = @inference_only

      # @return [Body, nil] the file's own definition of an op
      def function(op) = @definition.functions[op]

      def count_node
        @node_count += 1
        raise LimitError, "it has more than #{MAX_NODES} nodes" if @node_count > MAX_NODES
      end

      # @return [Value] one of the file's weights, or the variable that stands for it
      def weight(tensor)
        return Onnx::Packed.of_tensor(tensor) unless tensor.is_a?(Tensor)

        variable = @variables[tensor]
        return Value.constant(tensor) unless variable

        # A float16 weight's variable is float32.
        value = Value.of(variable)
        (tensor.dtype == :float16) ? Unrounded.new(value) : value
      end

      private

      def body = @definition.body

      # Every node has the same call site, so the stack is searched once. Shapes are not checked, since a branch that
      # never runs may hold any.
      def building(&)
        folding = Folding.new
        BuildContext.with(call_site: CallSite.capture, check_shapes: false) { folding.during(&) }
      end

      def refuse_undetermined
        @undetermined.each { |description| survey.note(description) }
        survey.conclude(advice: trace ? nil : "give inputs of known shapes, or use Model.load")
      end

      def input_ports(given)
        required = body.required_inputs.to_set(&:name)
        body.inputs.select { |port| given.key?(port.name) || required.include?(port.name) }
      end

      # @return [Hash{String => TensorStream::Tensor}] but for inputs of a type that we lack
      def input_nodes(given)
        input_ports(given).each_with_object({}) do |port, nodes|
          nodes[port.name] = given[port.name] || placeholder(port) if port.type.is_a?(Symbol)
        end
      end

      def placeholder(port)
        shape = Inference::Dims.from(port.shape)
        shape = shape&.values_at(*Shared::Caches::TO_STORED) if @caches.growing.key?(port.name)
        node = TensorStream.placeholder(port.type, shape:, name: port.name.scrub)
        # It lets every token share one plan.
        growing_axis = @caches.growing_axis(port.name)
        node.op.options[:growing_axis] = growing_axis if growing_axis
        node
      end

      # @return [Hash{String => Value}] the main graph's tensors
      def build_values(nodes)
        inputs = input_ports(nodes).to_h do |port|
          node = nodes[port.name]
          [port.name, node ? with_declared_type(port, input_value(port, node)) : port.type]
        end
        scope = Scope.new(self)
        outputs = scope.build(body, inputs)

        survey.conclude
        values = scope.values.select { |_, value| value.is_a?(Value) }
        body.outputs.zip(outputs) do |port, value|
          [value].flatten.grep(Value) { |item| check_type(port, item) }
          values[port.name] = group(value) if value.is_a?(Array)
        end
        values
      end

      # A sequence is fetched as a group, whose result is an Array of its inputs' values.
      def group(items)
        if items.any?(Onnx::LabeledRows)
          raise FormatError, "it needs what is not supported: a sequence of ZipMap's results"
        end

        Value.of(TensorStream._op(:no_op, *items.map(&:node)))
      end

      # The import relies on the known lengths, so a feed must keep to them even under `:ruby` numerics.
      def input_value(port, given)
        return growing_value(port, given) if @caches.growing_axis(port.name)

        node = within_type(given)
        shapes = [Inference::Dims.from(port.shape), node.shape.shape].compact
        return Value.of(node) if shapes.empty?

        lengths = Inference::Dims.merge(shapes).map { |length| length || -1 }
        Value.of(TensorStream._op(:ensure_shape, node, Value.from(lengths).node))
      end

      def with_declared_type(port, value)
        return Onnx::HashInput.new(port, value.with_checked_rank(2)) if port.container == :hash

        type = port.narrow_type
        type ? Onnx::Narrow.new(value, type) : value
      end

      # Only a graph apart has such an input. Its placeholder checks each feed, and a second check would not be planned.
      def growing_value(port, node)
        value = Value.of(node)
        tracker = cache_tracker
        (tracker && @caches.growing.key?(port.name)) ? tracker.add_past(value) : value
      end

      # Under `:ruby` numerics an integer may have outgrown its type, and must not wrap on its way into the model.
      def within_type(node)
        return node unless Inference::Types.integer?(node.data_type)

        TensorStream._op(:cast, node, data_type: node.data_type, checked: true)
      end

      def check_type(port, value)
        return if port.type.nil? || port.type == value.dtype

        raise FormatError,
          "the output #{port.name.inspect} is declared as #{port.type}, but computed as #{value.dtype}"
      end
    end
  end
end
