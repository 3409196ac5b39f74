# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Which of a {Definition}'s values are computed from which, through its branches, loops and function calls.
    class Dataflow
      # One value. An input and an initializer have no `op`.
      # A value that is handed into or out of a subgraph is an Identity.
      class Vertex
        attr_accessor :node, :op
        attr_reader :inputs, :readers

        def initialize
          @inputs = []
          @readers = []
        end

        def read(sources)
          inputs.concat(sources)
          sources.compact.each { |source| source.readers << self }
        end

        def take_from(source)
          self.op = "Identity"
          read([source])
        end

        def inspect = "#<#{self.class} #{op}>"
      end

      Initializer = Struct.new(:name, :tensor, :vertex)

      # @return [Array<Vertex>]
      attr_reader :vertices, :inputs, :outputs

      # @return [Array<Initializer>] those of subgraphs too
      attr_reader :initializers

      # The vertices that the block leads to from `starts`, and those themselves.
      def self.closure(starts)
        found = Set.new.compare_by_identity
        pending = starts.dup
        while (vertex = pending.pop)
          pending.concat(yield(vertex)) if found.add?(vertex)
        end
        found
      end

      def initialize(definition)
        @functions = definition.functions
        @vertices = []
        @initializers = []
        @calls = []
        body = definition.body
        names = trace(body, {})
        @inputs = body.required_inputs.map { |port| names.fetch(port.name) }
        @outputs = body.outputs.filter_map { |port| names[port.name] }
      end

      private

      def new_vertex
        raise LimitError, "it has more than #{Import::MAX_NODES} values" if vertices.size >= Import::MAX_NODES

        Vertex.new.tap { |vertex| vertices << vertex }
      end

      # Every name is declared first, since the nodes need not be sorted.
      # @return [Hash{String => Vertex}] the body's values, and those that it can see
      def trace(body, outer)
        own = [*body.inputs.map(&:name), *body.weights.keys, *body.nodes.flat_map(&:outputs)].compact.uniq
        names = own.to_h { |name| [name, new_vertex] }
        names.default_proc = ->(_, name) { outer[name] }
        body.weights.each do |name, tensor|
          initializers << Initializer.new(name, tensor, names.fetch(name)) if tensor.is_a?(Tensor)
        end
        body.nodes.each { |node| trace_node(node, names) }
        names
      end

      def trace_node(node, names)
        arguments = node.inputs.map { |name| name && names[name] }
        results = node.outputs.map { |name| name && names[name] }
        subgraphs = node.subgraphs
        if @functions.key?(node.op)
          trace_call(node.op, arguments, results)
        elsif subgraphs.any?
          subgraphs.each { |body| trace_subgraph(node, body, names, arguments, results) }
        else
          results.compact.each do |result|
            result.node = node
            result.op = node.op
            result.read(arguments)
          end
        end
      end

      # A function may call itself in a branch that the import never took.
      def trace_call(op, arguments, results)
        return if @calls.include?(op) || @calls.size > Scope::MAX_DEPTH

        @calls.push(op)
        parameters, returned = ports(@functions.fetch(op), {})
        @calls.pop
        connect(parameters, arguments)
        connect(results, returned)
      end

      def trace_subgraph(node, body, names, arguments, results)
        parameters, returned = ports(body, names)
        connect(parameters, arguments)
        case node.op
        when "Loop"
          # The body takes a counter and a condition before the state, and gives a condition before it.
          connect(parameters.drop(1), returned)
          connect(results, returned.drop(1))
          connect(results, arguments.drop(2))
        when "Scan"
          sequences = node.attributes["num_scan_inputs"]
          connect(parameters[...-sequences] || [], returned) if sequences.is_a?(Integer)
          connect(results, returned)
        else
          connect(results, returned)
        end
      end

      def ports(body, outer)
        names = trace(body, outer)
        [body.inputs.map { |port| names[port.name] }, body.outputs.map { |port| names[port.name] }]
      end

      def connect(targets, sources)
        targets.zip(sources) { |target, source| target&.take_from(source) if source }
      end
    end
  end
end
