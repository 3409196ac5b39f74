# frozen_string_literal: true

module TensorStreamRs
  module GraphFiles
    # Adds the nodes of a graph in TensorFlow's text format, under their own names.
    class TextImport
      OWN_GRAPH = "TensorStream::Graph.parse_from_string(text)"
      VARIABLES = %w[Variable VariableV2].freeze

      def initialize(graph)
        @graph = graph
        @nodes = {}
        @from_tensorflow = true
      end

      def load(text)
        outlines = TextFormat.parse(text).fetch("node", []).map { |message| [message, outline(message)] }
        records = outlines.filter_map(&:last)
        check_names(records)
        renames = Clashes.renames(@graph, records.map { |record| record[:name] })
        # TensorStream gives its constants and placeholders a `T`, and TensorFlow a `dtype` alone.
        @from_tensorflow = records.none? { |record| %w[const placeholder].include?(record[:op]) && record[:typed] }
        @graph.as_default { in_order(outlines).each { |message| add(message, renames) } }
      end

      private

      # A file may list a node before its inputs.
      def in_order(outlines)
        named = outlines.to_h { |pair| [pair.last&.fetch(:name), pair] }
        Traversal.postorder(outlines.reverse) { |_, record| record ? record[:inputs].filter_map { |input| named[input] } : [] }.keys.map(&:first)
      end

      # What {Clashes} needs of a node. One that is damaged is reported when it is added.
      def outline(message)
        name, kind = text(message, "name"), text(message, "op")
        inputs = message.fetch("input", []).map { |field| TextFormat.string(field).delete_prefix("^") }
        inputs += inputs.map { |input| input.sub(/:\d+\z/, "") }
        attrs = {name:}
        attrs[:var_name] = Attributes.of(message)[:var_name] || name if VARIABLES.include?(kind)
        typed = message.fetch("attr", []).any? { |attribute| text(attribute, "key") == "T" }
        {name:, inputs:, attrs:, typed:, op: VARIABLES.include?(kind) ? "variable_v2" : kind.gsub(/(?<=[a-z])(?=[A-Z])/, "_").downcase}
      rescue ::KeyError, ArgumentError, NoMethodError, TypeError
        nil
      end

      def text(message, field) = TextFormat.string(message.fetch(field).first)

      def check_names(records)
        Clashes.variable(@graph, records)&.then { |name| Clashes.refuse("variable", name, OWN_GRAPH) }
        Clashes.node(@graph, records)&.then { |name| Clashes.refuse("node", name, OWN_GRAPH) }
      end

      def add(message, renames)
        name, kind = text(message, "name"), text(message, "op")
        controls, sources = message.fetch("input", []).map { |field| TextFormat.string(field) }.partition { |input| input.start_with?("^") }
        waits = controls.map { |input| node_named(input.delete_prefix("^")) }
        # Scoped, so that helper nodes cannot take a name that comes later in the file.
        @nodes[name] = @graph.name_scope("#{name}/import") do
          build(renames.fetch(name, name), kind, sources.map { |source| input(source, kind) unless source.empty? }, waits, Attributes.of(message))
        end
      rescue ::KeyError, ArgumentError, NoMethodError, TypeError => error
        raise FormatError, "cannot read node #{name.inspect} of the graph: #{error.message[0, 200]}"
      end

      def build(name, kind, inputs, waits, attributes)
        return @graph.add_op!(:flow_group, *inputs, *waits, internal_name: name) if kind == "FlowGroup" || (kind == "NoOp" && inputs.empty?)
        return plain(name, kind, inputs, attributes) if waits.empty?

        guarded = plain("#{name}/guarded", kind, inputs, attributes)
        @graph.add_op!(:identity, guarded, @graph.add_op!(:no_op, *waits), internal_name: name)
      end

      def plain(name, kind, inputs, attributes)
        type = attributes[:dtype] || attributes[:T]
        case kind
        when "Const" then constant(name, type, attributes.fetch(:value))
        when "Placeholder" then @graph.add_op!(:placeholder, data_type: type, shape: declared_shape(attributes), internal_name: name)
        when *VARIABLES then variable(name, type, attributes)
        else
          operation, operands, options = TensorflowOps.translate(kind, inputs, attributes, from_tensorflow: @from_tensorflow)
          @graph.add_op!(operation, *operands, options.merge(internal_name: name))
        end
      end

      def constant(name, type, value)
        sample, shape = value.is_a?(Tensor) ? [value[*value.shape.map { 0 }], value.shape] : [value, TensorStream.shape_eval(value)]
        @graph.add_op!(:const, value:, data_type: type || TensorStream::Tensor.detect_type(sample), shape:, internal_name: name)
      end

      # With no `dtype`, TensorStream 1.0.9 wrote it, which writes an unknown shape as it writes a scalar's.
      def declared_shape(attributes)
        shape = attributes[:shape]
        shape if attributes[:dtype] || shape&.any?
      end

      def variable(name, type, attributes)
        variable = TensorStream::Variable.new(type)
        variable.prepare(nil, declared_shape(attributes), nil, name: attributes[:var_name] || name)
        @graph.add_variable(variable) unless @graph.variable_names[variable.name]
        variable.op = @graph.add_op!(:variable_v2, var_name: variable.name, data_type: type, internal_name: name)
        Inference.declare(variable.op, variable.shape)
        variable.op
      end

      # "node:1" is a node's second output. TensorStream's own files read outputs with an Index node.
      def input(source, reader)
        name, output = @nodes.key?(source) ? [source, "0"] : source.split(/:(?=\d+\z)/)
        node = node_named(name)
        maker = (node.operation == :identity && node.inputs.size == 2) ? node.inputs.first : node
        (output.to_i.positive? || (@from_tensorflow && Inference.outputs?(maker.operation) && reader != "Index")) ? node[output.to_i] : node
      end

      def node_named(name) = @nodes[name] || @graph.get_tensor_by_name(name)
    end
  end
end
