# frozen_string_literal: true

module TensorStreamRs
  class Bridge
    # A node in the engine's form.
    # @api private
    class Record
      # @return [Symbol, nil] nil for a node that Ruby runs
      attr_reader :op

      # @return [Array] each a node, nil, or a helper record, for which the graph has no node
      attr_reader :inputs

      # @return [Hash{Symbol => Object}]
      attr_reader :options

      # One input of a record. A plain value becomes a constant, and an Array that holds tensors a helper record.
      # @param op [Symbol] the op that joins an Array's items
      def self.operand(value, op, options)
        return value&.op if value.nil? || value.is_a?(TensorStream::Tensor)

        if value.is_a?(Array) && (op == :no_op || value.flatten.any?(TensorStream::Tensor))
          new(op, value.map { |item| operand(item, op, options) }, options)
        else
          new(:const, [], {value: value.is_a?(TensorStream::TensorShape) ? value.shape : value})
        end
      end

      def initialize(op, inputs, options)
        @op = op
        @inputs = inputs
        @options = options
      end

      # The graph's nodes that it and its helper records read.
      def nodes = inputs.flat_map { |input| input.is_a?(Record) ? input.nodes : [input] }.compact
    end
  end
end
