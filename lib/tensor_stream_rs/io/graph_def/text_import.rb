# frozen_string_literal: true

module TensorStreamRs
  module GraphDef
    # Adds the nodes of a graph in the text format to a graph, under their own names. This is `Graph.parse_from_string`.
    #
    # TensorFlow or TensorStream may have written it. Each node becomes one op, so the graph may have variables and
    # be trained. (`Model.load` instead compiles a frozen graph, and keeps none of its structure.)
    class TextImport
      REMEDY = "TensorStream::Graph.parse_from_string(text)"
      VARIABLE_OPS = %w[Variable VariableV2].freeze
      SOURCE_OPS = %w[Const Placeholder].freeze
      OUTPUT_SUFFIX = /:(?=\d+\z)/
      # What a damaged node makes an op's builder raise.
      FAULTS = [::KeyError, ArgumentError, NoMethodError, TypeError].freeze

      def initialize(graph)
        @graph = graph
        @built = {}
        @from_tensorflow = true
        @empty_shape_unknown = false
      end

      def load(text)
        message = GraphDef.parse(LegacyText.repair(text))
        @empty_shape_unknown = GraphDef.empty_shape_unknown?(message)
        nodes = NodeDef.all(message, exact: true)
        raise FormatError, "a node of the graph has no name or no op" if nodes.any? { |node| incomplete?(node) }

        clashes = GraphFiles::Clashes.new(@graph, nodes.map { |node| record(node) }, remedy: REMEDY)
        clashes.check_variables
        clashes.check_nodes
        renames = clashes.renames
        @from_tensorflow = written_by_tensorflow?(nodes)
        @graph.as_default do
          inputs_first(nodes).each { |node| add(node, renames.fetch(node.name, node.name)) }
        end
      end

      private

      def incomplete?(node)
        node.name.empty? || node.op.empty? || !node.op.valid_encoding?
      end

      # TensorStream gives its constants and placeholders a `T`, and TensorFlow a `dtype` alone.
      def written_by_tensorflow?(nodes)
        nodes.none? { |node| SOURCE_OPS.include?(node.op) && node.attribute?("T") }
      end

      # What {GraphFiles::Clashes} needs of a node.
      def record(node)
        attrs = {name: node.name}
        op = node.op.gsub(/(?<=[a-z])(?=[A-Z])/, "_").downcase
        if VARIABLE_OPS.include?(node.op)
          op = "variable_v2"
          attrs[:var_name] = options_of(node)[:var_name] || node.name
        end
        {name: node.name, op:, inputs: names_read(node), attrs:}
      end

      # "add:0" may be an output of "add", or in TensorStream's files a node's whole name.
      def names_read(node)
        inputs = node.data_inputs + node.control_inputs
        inputs + inputs.map { |input| input.sub(/:\d+\z/, "") }
      end

      # A file may list a node before its inputs.
      def inputs_first(nodes)
        named = nodes.to_h { |node| [node.name, node] }
        Traversal.postorder(nodes.reverse) { |node| names_read(node).filter_map { |name| named[name] } }.keys
      end

      def add(node, name)
        # In a scope, so that helper nodes cannot take a name that comes later in the file.
        @built[node.name] = @graph.name_scope("#{node.name}/import") { build(node, name) }
      rescue *FAULTS => error
        raise FormatError, "cannot read node #{node.name.inspect} of the graph: #{error.message[0, 200]}"
      end

      def build(node, name)
        controls = node.control_inputs.map { |control| node_named(control) }
        # An input that is left out has an empty name.
        inputs = node.data_inputs.map { |source| input(source, node) unless source.empty? }
        if node.op == "FlowGroup" || (node.op == "NoOp" && inputs.empty?)
          return @graph.add_op!(:flow_group, *inputs, *controls, internal_name: name)
        end
        return build_op(node, name, inputs) if controls.empty?

        # This is how TensorStream builds control dependencies.
        guarded = build_op(node, "#{name}/guarded", inputs)
        @graph.add_op!(:identity, guarded, @graph.add_op!(:no_op, *controls), internal_name: name)
      end

      def build_op(node, name, inputs)
        options = options_of(node)
        type = options[:dtype] || options[:T]
        case node.op
        when "Const" then constant(node, name, type, options)
        when "Placeholder" then placeholder(name, type, options)
        when *VARIABLE_OPS then variable(name, type, options)
        else
          op = TensorflowOps.new(node.op, inputs, options).translate(from_tensorflow: @from_tensorflow)
          @graph.add_op!(op.operation, *op.inputs, op.options.merge(internal_name: name))
        end
      end

      # The attributes that we can read, as TensorStream's ops take them.
      def options_of(node)
        node.attributes.each_with_object({}) do |(key, value), options|
          next if value.nil? || value.is_a?(Unknown)

          options[key.to_sym] = nestable?(value) ? value.to_a : value
        end
      end

      # Nested Arrays would take far more memory than a large tensor, and lose the axes after an empty one.
      def nestable?(value)
        value.is_a?(Tensor) && value.size <= Repeats::MOST_NESTED && value.shape[...-1].to_a.none?(0)
      end

      def constant(node, name, type, options)
        tensor = node.attributes["value"]
        raise FormatError, "the constant #{node.name.inspect} has #{tensor.description}" if tensor.is_a?(Unknown)

        value = options.fetch(:value)
        shape = value.is_a?(Tensor) ? value.shape : TensorStream.shape_eval(value)
        type ||= value.is_a?(Tensor) ? value.dtype : TensorStream::Tensor.detect_type(value)
        @graph.add_op!(:const, value:, data_type: type, shape:, internal_name: name)
      end

      # With no `dtype`, TensorStream 1.0.9 wrote the node, and it writes an unknown shape as it writes a scalar's.
      def shape(options)
        dims = options[:shape]
        dims if options[:dtype] || dims&.any?
      end

      def placeholder(name, type, options)
        dims = shape(options)
        dims = nil if dims == [] && @from_tensorflow && @empty_shape_unknown
        @graph.add_op!(:placeholder, data_type: type, shape: dims, internal_name: name)
      end

      def variable(name, type, options)
        variable = TensorStream::Variable.new(type)
        variable.prepare(nil, shape(options), nil, name: options[:var_name] || name)
        @graph.add_variable(variable) unless @graph.variable_names[variable.name]
        variable.op = @graph.add_op!(:variable_v2, var_name: variable.name, data_type: type, internal_name: name)
        Inference.declare(variable.op, variable.shape)
        variable.op
      end

      # In TensorFlow's files "node" is a node's first output, and "node:1" its second. TensorStream's own files read
      # an output with an Index node.
      def input(source, reader)
        name, suffix = @built.key?(source) ? [source] : source.split(OUTPUT_SUFFIX)
        node = node_named(name.to_s)
        position = suffix.to_i
        means_first_output = @from_tensorflow && reader.op != "Index" && several_outputs?(node)
        (position.positive? || means_first_output) ? node[position] : node
      end

      def several_outputs?(node)
        guarded = node.operation == :identity && node.inputs.size == 2
        Inference.outputs?((guarded ? node.inputs.first : node).operation)
      end

      def node_named(name)
        @built[name] || @graph.get_tensor_by_name(name)
      end
    end
  end
end
