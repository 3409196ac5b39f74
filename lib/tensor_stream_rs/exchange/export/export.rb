# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Writes what some outputs need as an ONNX model. A {Block} walks each graph, and a {Writer} writes each node.
    class Export
      # The oldest opset that has all the ops we write, so that the most runtimes can read the file.
      OPSET = 18
      # A model that compares strings needs the next. It changes no other op that we write.
      STRING_EQUALITY_OPSET = 19
      IR_VERSIONS = {OPSET => 8, STRING_EQUALITY_OPSET => 9}.freeze

      # @return [Names] shared by the main graph and its subgraphs
      attr_reader :names
      # @return [Initializers]
      attr_reader :initializers

      # @param inputs [Hash{String, Symbol => TensorStream::Tensor}]
      # @param outputs [Hash{String, Symbol => TensorStream::Tensor}]
      def initialize(inputs, outputs)
        @inputs = nodes_by_name(inputs, "inputs")
        @outputs = nodes_by_name(outputs, "outputs")
        check_names
        check_nodes

        @names = Names.new(@inputs.keys + @outputs.keys)
        @initializers = Initializers.new(@names)
        @random_nodes = Set.new.compare_by_identity
        @opset = OPSET
      end

      def write(path, metadata)
        pieces = Onnx::SCHEMA.encode(model_message(metadata))
        if pieces.sum(&:bytesize) > Protobuf::MAX_BYTES
          raise LimitError, "the model is larger than the 2 GB that an ONNX file can hold"
        end

        AtomicFile.replace(path) do |temporary|
          File.open(temporary, "wb") do |file|
            pieces.each { |piece| file.write(Protobuf.binary(piece)) }
          end
        end
      end

      def require_opset(version)
        @opset = [@opset, version].max
      end

      # A random op that is written into two subgraphs would draw twice, where a run draws once.
      def note_random_node(node)
        raise Unsupported, "a random value that several branches share" unless @random_nodes.add?(node)
      end

      private

      def nodes_by_name(given, role)
        unless given.is_a?(Hash) && given.values.all?(TensorStream::Tensor)
          refuse "#{role} must be a Hash of names and tensors"
        end

        named = given.to_h { |name, tensor| [NamedTensors.name_from(name), tensor.op] }
        refuse "the names of the #{role} must differ, and not be empty" if named.size < given.size || named.key?("")
        named
      end

      def check_names
        refuse "a model needs at least one output" if @outputs.empty?

        shared = @inputs.keys & @outputs.keys
        refuse "an input and an output are both named #{shared.first}" if shared.any?
      end

      def check_nodes
        refuse "two inputs are the same tensor" if @inputs.values.uniq(&:object_id).size < @inputs.size

        nodes = @inputs.values + @outputs.values
        graphs = nodes.map(&:graph).uniq
        refuse "the inputs and outputs are not all in one graph" if graphs.size > 1
        LoopFrame.check(graphs.fetch(0), nodes)
      end

      def refuse(problem)
        raise TensorStream::ValueError, "cannot export: #{problem}"
      end

      def model_message(metadata)
        graph = graph_message
        {
          ir_version: IR_VERSIONS.fetch(@opset),
          producer_name: "tensor_stream_rs",
          producer_version: VERSION,
          opset_import: [{domain: "", version: @opset}],
          graph:,
          metadata_props: metadata.map { |key, value| {key:, value:} }
        }
      end

      def graph_message
        inputs = @inputs.to_h { |name, node| [node, input_term(name, node)] }
        block = Block.new(self, bound: inputs)
        block.emit(@outputs.values)
        outputs = @outputs.map { |name, node| block.output(block.find(node), name, node) }

        {
          name: "main",
          node: block.nodes,
          initializer: initializers.messages,
          input: inputs.values.map { |term| port_message(term) },
          output: with_ranks(outputs).map { |term| port_message(term) }
        }
      end

      def input_term(name, node)
        Term.new(Inference::Types.canonical(node.data_type), node.shape.shape) { name }
      end

      # ONNX wants the rank of every output.
      def with_ranks(outputs)
        return outputs if outputs.all?(&:dims)

        shapes = OutputShapes.new(@inputs.values, @outputs.values, initializers).infer
        outputs.zip(shapes).map { |term, dims| term.with_dims(term.dims || dims) }
      end

      # An unknown length gets a symbolic name.
      def port_message(term)
        dims = term.dims or refuse "ONNX needs the rank of #{term.name}, which is unknown; #{remedy(term)}"
        shape = dims.each_with_index.map { |length, axis| length || "#{term.name}_#{axis}" }
        Onnx::Messages.port(term.name, term.dtype, shape)
      end

      def remedy(term)
        @inputs.key?(term.name) ? "give it a shape, with nil for any length" : "reshape it, or call set_shape on it"
      end
    end
  end
end
