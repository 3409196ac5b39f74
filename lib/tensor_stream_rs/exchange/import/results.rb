# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # The values of an imported model, by name. An inner value's node may be built only when it is first asked for.
    class Results
      # @return [Hash{String => TensorStream::Tensor}] the node that each input is fed to
      attr_reader :inputs

      # @param values [Hash{String => Value}]
      # @param widths [DeclaredWidths, nil] marks nodes so that their integers wrap; nil in a graph where they all do
      def initialize(body, inputs, values, widths)
        @inputs = inputs
        @values = values
        @widths = widths
        @outputs = body.outputs.to_h { |port| [port.name, node_named(port.name)] }
        # A lookup may build nodes, and threads share a model.
        @lock = Mutex.new
      end

      # @param name [String, Symbol] which may end in TensorFlow's ":0"
      # @return [TensorStream::Tensor]
      def [](name)
        known = [name.to_s, name.to_s.delete_suffix(":0")].find { |spelling| @values.key?(spelling) }
        return @lock.synchronize { node_named(known) } if known

        raise TensorStream::ValueError,
          "the model has no value named #{name.inspect}; its outputs are #{@outputs.keys.join(", ")}"
      end

      # The outputs, in a Hash that also gives any inner value.
      def to_h
        outputs = @outputs.dup
        outputs.default_proc = ->(_, name) { self[name] }
        outputs
      end

      private

      # An input's name gives the node before its checks, so that a feed cannot bypass them.
      def node_named(name)
        return @inputs.fetch(name) if @inputs.key?(name)

        node = @values.fetch(name).node
        @widths&.mark(node)
        node
      end
    end
  end
end
