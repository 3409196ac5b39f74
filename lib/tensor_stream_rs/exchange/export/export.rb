# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Turns what some outputs need into an ONNX model, and holds what its graphs share: names and weights.
    class Export
      # The oldest that has all the ops we write, so that the most runtimes can read it.
      OPSET = 18
      IR_VERSION = 8

      # @param inputs [Hash{String, Symbol => TensorStream::Tensor}]
      # @param outputs [Hash{String, Symbol => TensorStream::Tensor}]
      def initialize(inputs, outputs)
        @inputs, @outputs = ports(inputs, "inputs"), ports(outputs, "outputs")
        names, nodes = [@inputs.keys + @outputs.keys, @inputs.values + @outputs.values]
        refuse "a model needs at least one output" if @outputs.empty?
        refuse "an input and an output are both named #{(@inputs.keys & @outputs.keys).first}" if names.uniq != names
        refuse "two inputs are the same tensor" if @inputs.values.uniq(&:object_id).size < @inputs.size
        refuse "the inputs and outputs are not all in one graph" if nodes.uniq(&:graph).size > 1
        LoopFrame.check(nodes.first.graph, nodes)
        @names = names.to_h { |name| [name, 0] }
        @weights = []
        @stored = {}.compare_by_identity
        @drawn = {}.compare_by_identity
        @session = TensorStream::Session.new(:rust_evaluator)
      end

      def write(path, metadata)
        pieces = Onnx::SCHEMA.encode(model(metadata))
        raise LimitError, "the model is larger than the 2 GB that an ONNX file can hold" if pieces.sum(&:bytesize) > Protobuf::LARGEST

        AtomicFile.replace(path) do |temporary|
          File.open(temporary, "wb") { |file| pieces.each { |piece| file.write(piece.is_a?(Tensor) ? piece.to_binary : piece) } }
        end
      end

      # `wanted`, or a variant of it that no other value has.
      def claim(wanted)
        name = wanted
        name = "#{wanted}_#{@names[wanted] += 1}" while @names.key?(name)
        @names[name] = 0
        name
      end

      # The present value of a constant or a variable.
      def stored(node)
        @stored[node] ||= begin
          tensor, declared = @session.run(node, as: :tensor), Inference::Types.canonical(node.data_type)
          # Under :ruby numerics every float is held as a double.
          tensor = narrowed(tensor, declared, node) if Inference::Types.float?(tensor.dtype) && Inference::Types.float?(declared)
          constant(tensor, node.options[:var_name] || node.name)
        end
      end

      # It becomes an initializer of the model only if a node reads it.
      def constant(tensor, name)
        Term.new(tensor.dtype, tensor.shape, tensor) { claim(name).tap { |free| @weights << Onnx::Messages.tensor(tensor, free) } }
      end

      def note_draw(node)
        raise Unsupported, "a random value that several branches share" if @drawn.key?(node)

        @drawn[node] = true
      end

      private

      # A literal may overflow, since the op that reads it takes it as a float64.
      def narrowed(tensor, type, node)
        result = tensor.cast(type)
        raise Unsupported, "it holds a number that is too large for #{type}" if !node.options[:misfit] && overflowed?(tensor, result)

        result
      end

      def overflowed?(wide, narrow)
        return false if wide.dtype == narrow.dtype || narrow.allclose?(wide, rtol: 1e-3, atol: 1e-7)

        pairs = wide.reshape(-1).to_a.zip(narrow.reshape(-1).to_a)
        pairs.any? { |before, after| before.finite? && after.infinite? }
      end

      def model(metadata)
        inputs = @inputs.to_h { |name, node| [node, Term.new(Inference::Types.canonical(node.data_type), node.shape.shape) { name }] }
        block = Block.new(self, nil, inputs)
        outputs = @outputs.keys.zip(block.emit(@outputs.values), @outputs.values).map { |name, term, node| block.output(term, name, node) }
        input, output = [inputs.values, outputs].map { |terms| terms.map { |term| port(term) } }
        graph = {name: "main", node: block.nodes, initializer: @weights, input:, output:}
        model = {
          ir_version: IR_VERSION, producer_name: "tensor_stream_rs", producer_version: VERSION, opset_import: [{domain: "", version: OPSET}], graph:,
          metadata_props: metadata.map { |key, value| {key:, value:} }
        }
        graph[:output] = with_ranks(outputs, model).map { |term| port(term) } unless outputs.all?(&:dims) || !inputs.values.all?(&:dims)
        model
      end

      def port(term)
        Onnx::Messages.port(term.name, term.dtype, term.dims&.each_with_index&.map { |length, axis| length || "#{term.name}_#{axis}" })
      end

      # ONNX wants every output's rank, which our loops do not declare. The importer's loops keep theirs.
      def with_ranks(outputs, model)
        bytes = Onnx::SCHEMA.encode(model).map { |piece| piece.is_a?(Tensor) ? piece.to_binary : piece.b }.join
        results, _ = Import.new(Onnx::Reader.new(nil).read(Onnx::SCHEMA.decode(bytes))).build_apart
        outputs.map { |term| term.with_dims(term.dims || results[term.name].shape.shape) }
      rescue FormatError
        outputs
      end

      def ports(given, role)
        refuse "#{role} must be a Hash of names and tensors" unless given.is_a?(Hash) && given.values.all?(TensorStream::Tensor)

        named = given.to_h { |name, tensor| [NamedTensors.name_from(name), tensor.op] }
        (named.size == given.size && !named.key?("")) ? named : refuse("the names of the #{role} must differ, and not be empty")
      end

      def refuse(problem) = raise(TensorStream::ValueError, "cannot export: #{problem}")
    end
  end
end
