# frozen_string_literal: true

require_relative "../errors"
require_relative "records"

module TensorStreamRs
  module GraphFiles
    # Adds the nodes of one YAML file to a graph. A damaged file adds none.
    class YamlImport
      def initialize(graph)
        @graph = graph
        @nodes = {}
      end

      def load(text)
        records = parse(text)
        nodes = records.map { |record| @nodes[record[:name]] = blank(record) }
        nodes.zip(records) { |node, record| connect(node, record) }
        rename_loops(nodes)
        variables = nodes.zip(records).filter_map do |node, record|
          describe(node, record)
          variable = declare(node) if node.operation == :variable_v2
          @graph.add_node(node)
          variable
        end
        adopt_initial_values(variables, nodes)
        @graph
      end

      private

      def parse(text)
        records = YAML.safe_load(text, permitted_classes: [Symbol], aliases: true)
        return records if records.is_a?(Array) && records.all? { |record| record in {op: String | Symbol, name: String, inputs: Array, attrs: Hash} }

        raise FormatError, "a saved graph must be a list of nodes, each with an op, a name, inputs and attrs"
      rescue Psych::Exception => error
        raise FormatError, "cannot read the saved graph: #{error.message}"
      end

      def blank(record)
        TensorStream::Operation.new(@graph, inputs: [], options: {}).tap do |node|
          node.operation = record[:op].to_sym
          node.name = node.given_name = record[:name]
          node.data_type = record[:data_type]
          node.shape = TensorStream::TensorShape.new(nil)
        end
      end

      def connect(node, record)
        node.inputs.concat(record[:inputs].map { |name| name && node_named(name) })
        node.options.merge!(Records.resolve(record[:attrs]) { |name| node_named(name) })
      end

      # The graph may already have loops of the same names.
      def rename_loops(nodes)
        names = {}
        nodes.each { |node| node.options.merge!(node.options.slice(:frame, :loop).transform_values { |name| names[name] ||= @graph.claim_frame(name) }) }
      end

      def node_named(name) = @nodes[name] || @graph.get_tensor_by_name(name)

      # A type that was set by hand is only in the file; a corrected one is only in the rules.
      def describe(node, record)
        inferred = node.set_data_type(node.options[:data_type])
        node.data_type = inferred if node.loosely_typed? || node.operation == :const || record[:data_type].nil?
        node.is_const = node.infer_const
        Inference.refresh(node)
        Inference.declare(node, record[:shape]) if record[:shape]
      end

      def declare(node)
        variable = TensorStream::Variable.new(node.data_type)
        variable.prepare(nil, node.shape.shape, nil, name: node.options[:var_name], __graph: @graph)
        variable.op = node
        @graph.add_variable(variable)
        variable
      end

      # Initializers come last in a file, so whatever reads a variable has its shape inferred a second time.
      def adopt_initial_values(variables, nodes)
        variables.each do |variable|
          value = @graph.readers.initial_value(variable.name) or next
          variable.initial_value = value
          next if variable.shape.shape

          variable.shape = TensorStream::TensorShape.new(value.shape.shape)
          variable.rank = variable.shape.rank
          Inference.declare(variable.op, value.shape)
        end
        nodes.each { |node| Inference.refresh(node) unless node.operation == :variable_v2 } if variables.any?
      end
    end
  end
end
