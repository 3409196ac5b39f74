# frozen_string_literal: true

module TensorStreamRs
  class Bridge
    # A node in the engine's form: an op, its inputs and its options.
    #
    # The engine takes only nodes as inputs, where TensorStream also allows Ruby values and Arrays of tensors. Each of
    # those becomes a *helper record*, which is nested among the inputs and has no node in the Ruby graph.
    # @api private
    class Record
      # @return [Symbol, nil] nil for a node that Ruby runs
      attr_reader :op

      # @return [Array] each a node, nil, or a helper record, for which the graph has no node
      attr_reader :inputs

      # @return [Hash{Symbol => Object}]
      attr_reader :options

      # Turns one of a node's inputs into an input of its record.
      # @param joining_op [Symbol] what combines the items of an Array: `:stack`, or `:no_op` to just run them
      # @param options [Hash] those of that op
      def self.input_for(value, joining_op, options)
        return value&.op if value.nil? || value.is_a?(TensorStream::Tensor)

        if value.is_a?(Array) && (joining_op == :no_op || value.flatten.any?(TensorStream::Tensor))
          items = value.map { |item| input_for(item, joining_op, options) }
          return new(joining_op, items, options)
        end

        value = value.shape if value.is_a?(TensorStream::TensorShape)
        new(:const, [], {value:})
      end

      def initialize(op, inputs, options)
        @op = op
        @inputs = inputs
        @options = options
      end

      # The Ruby nodes that it and its helper records read.
      def nodes
        inputs.flat_map { |input| input.is_a?(Record) ? input.nodes : [input] }.compact
      end
    end
  end
end
