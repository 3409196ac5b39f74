# frozen_string_literal: true

module TensorStreamRs
  module GraphDef
    # One node of a graph's message.
    class NodeDef
      CONTROL_PREFIX = "^"

      attr_reader :name, :op

      # @return [Array<NodeDef>]
      def self.all(graph, exact: false)
        graph.fetch(:node, []).map { |message| new(message, exact:) }
      end

      # @param exact [Boolean] as for {Tensors.read}
      def initialize(message, exact: false)
        @name = GraphDef.text(message.fetch(:name, ""))
        @op = message.fetch(:op, "")
        @inputs = message.fetch(:input, []).map { |input| GraphDef.text(input) }
        @entries = message.fetch(:attr, [])
        @exact = exact
      end

      # @return [Array<String>] the values that it reads, where "node:1" is a node's second output
      def data_inputs
        @inputs.reject { |input| input.start_with?(CONTROL_PREFIX) }
      end

      # @return [Array<String>] the nodes that must run before it
      def control_inputs
        @inputs.filter_map { |input| input.delete_prefix(CONTROL_PREFIX) if input.start_with?(CONTROL_PREFIX) }
      end

      def attribute?(key)
        @entries.any? { |entry| entry[:key] == key }
      end

      # Where TensorStream 1.0.9 writes an attribute twice, the first is the right one.
      # @return [Hash{String => Object}] Ruby values, {Tensor}s and {Unknown}s
      def attributes
        @attributes ||= @entries.each_with_object({}) do |entry, decoded|
          key = entry.fetch(:key, "").scrub
          decoded[key] = Attributes.read(key, entry.fetch(:value, {}), exact: @exact) unless decoded.key?(key)
        end
      end
    end
  end
end
