# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # The values of an imported model, by name. An inner value's node may be built only when it is first asked for.
    class Results
      # @return [Hash{String => TensorStream::Tensor}] the node that each input is fed to
      attr_reader :inputs

      # @return [CachePorts] the growing ones are fed position-major
      attr_reader :caches

      # @param values [Hash{String => Value}]
      # @param widths [DeclaredWidths, nil] marks nodes so that their integers wrap; nil in a graph where they all do
      def initialize(body, inputs, values, widths, caches)
        @caches = caches
        @inputs = inputs
        @values = values
        @widths = widths
        present_names = caches.growing.values.map { |pair| pair.present.name }.select { |name| key?(name) }
        @presents = present_names.to_h { |name| [name, stored_present(name)] }
        @output_names = body.outputs.map(&:name)
        @labeled = _ = values.select { |_, value| value.is_a?(Onnx::LabeledRows) }
        # A cache is seldom wanted in the file's order.
        built = (@output_names - @presents.keys).select { |name| key?(name) }
        @outputs = built.to_h { |name| [name, node_named(name)] }
        # A lookup may build nodes, and threads share a model.
        @lock = Mutex.new
      end

      # @param name [String, Symbol] which may end in TensorFlow's ":0"
      # @return [TensorStream::Tensor]
      def [](name)
        output = @outputs[name]
        return output if output

        known = [name.to_s, name.to_s.delete_suffix(":0")].find { |spelling| key?(spelling) }
        return @lock.synchronize { node_named(known) } if known

        raise TensorStream::ValueError,
          "the model has no value named #{name.inspect}; its outputs are #{@output_names.join(", ")}"
      end

      # Whether a value of exactly that name was built.
      def key?(name) = @values.key?(name)

      # @return [TensorStream::Tensor, nil] if an output is a growing cache, its elements in the order that they are fed
      def position_major(name) = @presents[name]

      # @return [Array<Integer, nil>, nil] what is known of a value's shape
      def dims(name) = @values.fetch(name).dims

      # @return [Onnx::HashInput] of an input that is a map
      def hash_input(name) = _ = @values.fetch(name)

      # Turns the matrix of each ZipMap among a run's results into its Array of Hashes.
      # @param fetched [Hash{String => Object}] which is changed
      def with_hashes(fetched)
        @labeled.each do |name, value|
          fetched[name] = value.hashes(fetched[name].to_a) if fetched.key?(name)
        end
        fetched
      end

      # Builds more nodes on a value.
      # @yieldparam value [Value]
      # @yieldreturn [Value]
      def derive(name)
        graph = self[name].graph
        @lock.synchronize { graph.as_default { return yield(@values.fetch(name)).node } }
      end

      # The outputs, in a Hash that also gives any inner value.
      def to_h
        outputs = @output_names.to_h { |name| [name, self[name]] }
        outputs.default_proc = ->(_, name) { self[name] }
        outputs
      end

      private

      def stored_present(name)
        present = @values.fetch(name)
        present.transpose(Shared::Caches::TO_STORED).node if [nil, 4].include?(present.dims&.size)
      end

      # An input's name gives the node before its checks, so that a feed cannot bypass them.
      def node_named(name)
        return @inputs.fetch(name) if @inputs.key?(name) && !caches.growing.key?(name)

        node = @values.fetch(name).node
        @widths&.mark(node)
        node
      end
    end
  end
end
