# frozen_string_literal: true

module TensorStreamRs
  module GraphFiles
    # Adds the nodes of one YAML file to a graph. They are all connected before any is added, so a damaged file adds
    # none.
    class YamlImport
      REMEDY = "TensorStream.graph.as_default { |graph| TensorStream::YamlLoader.new(graph).load_from_file(path) }"

      def initialize(graph)
        @graph = graph
        @by_saved_name = {}
        @retyped = Set.new.compare_by_identity
        @variables = []
      end

      # @return [TensorStream::Graph] the graph that holds it
      def load(text)
        records = parse(text)
        renames = check_names(records)
        nodes = records.map { |record| blank_node(record, renames) }
        records.each_with_index { |record, position| connect(nodes.fetch(position), record) }
        rename_loops(nodes)
        records.each_with_index { |record, position| add(nodes.fetch(position), record) }
        adopt_initial_values(nodes) if @variables.any?
        @graph
      end

      private

      def parse(text)
        records = BoundedYaml.load(text)
        return records if records.is_a?(Array) && records.all? { |record| record?(record) }

        raise FormatError, "a saved graph must be a list of nodes, each with an op, a name, inputs and attrs"
      rescue Psych::Exception => error
        raise FormatError, "cannot read the saved graph: #{error.message}"
      end

      def record?(data)
        data in {op: String | Symbol, name: String, inputs: Array, attrs: Hash}
      end

      # @return [Hash{String => String}] new names for the inner nodes whose own are taken
      def check_names(records)
        clashes = Clashes.new(@graph, records, remedy: REMEDY)
        clashes.check_variables
        clashes.check_nodes unless clashes.copy?
        clashes.renames
      end

      def blank_node(record, renames)
        name = renames.fetch(record[:name], record[:name])
        node = TensorStream::Operation.new(@graph, inputs: [], options: {})
        node.operation = record[:op].to_sym
        node.name = name
        node.given_name = name
        node.data_type = record[:data_type]
        node.shape = TensorStream::TensorShape.new(nil)
        @by_saved_name[record[:name]] = node
      end

      def connect(node, record)
        node.inputs.concat(record[:inputs].map { |name| name && node_named(name) })
        node.options.merge!(Records.resolve(record[:attrs]) { |name| node_named(name) })
        complete_empty_constant(node) if node.operation == :const
      end

      def node_named(name)
        @by_saved_name[name] || @graph.get_tensor_by_name(name)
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
        new_names = {}
        nodes.each do |node|
          loop_names = node.options.slice(:frame, :loop)
          node.options.merge!(loop_names.transform_values { |name| new_names[name] ||= @graph.claim_frame(name) })
        end
      end

      def add(node, record)
        settle_type(node, record)
        node.is_const = node.infer_const
        Inference.refresh(node)
        Inference.declare(node, record[:shape]) if record[:shape]
        declare_variable(node, record) if node.operation == :variable_v2
        @graph.add_node(node)
      end

      # The file's type is kept, as it may have been set by hand, unless it is one that TensorStream infers wrongly.
      def settle_type(node, record)
        inferred = node.set_data_type(node.options[:data_type])
        return unless node.operation == :const || record[:data_type].nil? || outdated_type?(node)

        @retyped << node unless Inference::Types.same?(node.data_type, inferred)
        node.data_type = inferred
      end

      def outdated_type?(node)
        node.type_corrected? || node.inputs.flatten.any? { |input| @retyped.include?(input) }
      end

      def declare_variable(node, record)
        name = node.options[:var_name]
        # A variable that was shared has several nodes.
        return if @graph.variable_names[name]

        variable = TensorStream::Variable.new(node.data_type)
        variable.prepare(nil, node.shape.shape, nil, name:, trainable: record[:trainable] != false, __graph: @graph)
        variable.op = node
        @graph.add_variable(variable)
        @variables << variable
      end

      # Initializers come last in a file, so whatever reads a variable has its shape inferred a second time.
      def adopt_initial_values(nodes)
        reads, others = nodes.partition { |node| node.operation == :variable_v2 }
        reads_by_name = reads.group_by { |node| node.options[:var_name] }
        @variables.each { |variable| adopt_initial_value(variable, reads_by_name.fetch(variable.name, [variable.op])) }
        others.each { |node| Inference.refresh(node) }
      end

      def adopt_initial_value(variable, reads)
        value = @graph.readers.initial_value(variable.name)
        return unless value

        variable.initial_value = value
        return if variable.shape.shape

        variable.shape = TensorStream::TensorShape.new(value.shape.shape)
        variable.rank = variable.shape.rank
        reads.each { |read| Inference.declare(read, value.shape) }
      end
    end
  end
end
