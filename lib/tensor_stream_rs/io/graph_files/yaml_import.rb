# frozen_string_literal: true

module TensorStreamRs
  module GraphFiles
    # Adds the nodes of one YAML file to a graph. A damaged file adds none.
    class YamlImport
      OWN_GRAPH = "TensorStream.graph.as_default { |graph| TensorStream::YamlLoader.new(graph).load_from_file(path) }"

      def initialize(graph)
        @graph = graph
        @nodes = {}
        @retyped = Set.new.compare_by_identity
      end

      # @return [TensorStream::Graph] the graph that holds it
      def load(text)
        records = parse(text)
        clashes = Clashes.new(@graph, records, remedy: OWN_GRAPH)
        clashes.check_variables
        clashes.check_nodes unless clashes.copy?
        renames = clashes.renames
        nodes = records.map { |record| @nodes[record[:name]] = blank(record, renames.fetch(record[:name], record[:name])) }
        nodes.zip(records) { |node, record| connect(node, record) }
        rename_loops(nodes)
        variables = records.each_with_index.filter_map do |record, position|
          node = nodes.fetch(position)
          describe(node, record)
          variable = declare(node, record) if node.operation == :variable_v2
          @graph.add_node(node)
          variable
        end
        adopt_initial_values(variables, nodes)
        @graph
      end

      private

      def parse(text)
        records = BoundedYaml.load(text)
        if records.is_a?(Array) && records.all? { |record| record in {op: String | Symbol, name: String, inputs: Array, attrs: Hash} }
          return records
        end

        raise FormatError, "a saved graph must be a list of nodes, each with an op, a name, inputs and attrs"
      rescue Psych::Exception => error
        raise FormatError, "cannot read the saved graph: #{error.message}"
      end

      def blank(record, name)
        TensorStream::Operation.new(@graph, inputs: [], options: {}).tap do |node|
          node.operation = record[:op].to_sym
          node.name = node.given_name = name
          node.data_type = record[:data_type]
          node.shape = TensorStream::TensorShape.new(nil)
        end
      end

      def connect(node, record)
        node.inputs.concat(record[:inputs].map { |name| name && node_named(name) })
        node.options.merge!(Records.resolve(record[:attrs]) { |name| node_named(name) })
        complete_empty_constant(node) if node.operation == :const
      end

      # Nested lists lose the axes after an empty one, so those come from the constant's shape.
      def complete_empty_constant(node)
        shape = node.options[:shape]
        return unless shape.is_a?(Array) && shape.all?(Integer) && shape[...-1].to_a.include?(0)

        value = node.options[:value]
        node.options[:value] = Tensor.new(shape:, dtype: node.data_type) if value.is_a?(Array) && value.flatten.empty?
      end

      # The graph may already have loops of the same names.
      def rename_loops(nodes)
        names = {}
        nodes.each do |node|
          node.options.merge!(node.options.slice(:frame, :loop).transform_values { |name| names[name] ||= @graph.claim_frame(name) })
        end
      end

      def node_named(name) = @nodes[name] || @graph.get_tensor_by_name(name)

      # A type that was set by hand is only in the file; a corrected one is only in the rules.
      def describe(node, record)
        inferred = node.set_data_type(node.options[:data_type])
        retype(node, inferred) if node.operation == :const || record[:data_type].nil? || outdated_type?(node)
        node.is_const = node.infer_const
        Inference.refresh(node)
        Inference.declare(node, record[:shape]) if record[:shape]
      end

      def outdated_type?(node) = node.type_corrected? || node.inputs.flatten.any? { |input| @retyped.include?(input) }

      def retype(node, type)
        @retyped << node unless Inference::Types.same?(node.data_type, type)
        node.data_type = type
      end

      # A variable that was shared has several nodes.
      def declare(node, record)
        return if @graph.variable_names[node.options[:var_name]]

        variable = TensorStream::Variable.new(node.data_type)
        trainable = record[:trainable] != false
        variable.prepare(nil, node.shape.shape, nil, name: node.options[:var_name], trainable:, __graph: @graph)
        variable.op = node
        @graph.add_variable(variable)
        variable
      end

      # Initializers come last in a file, so whatever reads a variable has its shape inferred a second time.
      def adopt_initial_values(variables, nodes)
        reads = nodes.select { |node| node.operation == :variable_v2 }.group_by { |node| node.options[:var_name] }
        variables.each do |variable|
          value = @graph.readers.initial_value(variable.name) or next
          variable.initial_value = value
          next if variable.shape.shape

          variable.shape = TensorStream::TensorShape.new(value.shape.shape)
          variable.rank = variable.shape.rank
          reads.fetch(variable.name, [variable.op]).each { |read| Inference.declare(read, value.shape) }
        end
        nodes.each { |node| Inference.refresh(node) unless node.operation == :variable_v2 } if variables.any?
      end
    end
  end
end
