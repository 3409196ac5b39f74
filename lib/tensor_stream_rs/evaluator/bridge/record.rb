# frozen_string_literal: true

module TensorStreamRs
  class Bridge
    # A node in the engine's form. An input is a node, nil, or a further record for which the graph has no node.
    # @api private
    class Record
      attr_reader :op, :inputs

      # Names and values, alternating.
      attr_reader :options

      # An Array that holds tensors becomes a record of `op` over its items.
      def self.operand(value, op, options)
        if value.nil? || value.is_a?(TensorStream::Tensor)
          value&.op
        elsif value.is_a?(Array) && (op == :no_op || value.flatten.any?(TensorStream::Tensor))
          new(op, value.map { |item| operand(item, op, options) }, options)
        else
          new(:const, [], [:value, value.is_a?(TensorStream::TensorShape) ? value.shape : value])
        end
      end

      def initialize(op, inputs, options)
        @op = op
        @inputs = inputs
        @options = options
      end

      def nodes = inputs.flat_map { |input| input.is_a?(Record) ? input.nodes : [input] }.compact
    end
  end
end
