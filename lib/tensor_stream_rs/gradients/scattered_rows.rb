# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    # Recognises a sparse gradient: that of a table whose rows were gathered. Its node is a `gather_grad`, whose inputs
    # are the rows' gradients, their indices and the table's shape.
    # @api private
    module ScatteredRows
      def self.scatter?(node) = node.operation == :gather_grad && node.options[:axis].eql?(0)

      # @return [Array<TensorStream::Operation>, nil] the scatters that `node` sums; nil if any of its terms is dense
      def self.terms(node)
        return [node] if scatter?(node)

        passes_value_on = node.operation == :identity && node.inputs.size == 1
        return unless passes_value_on || node.operation == :add_n

        parts = node.inputs.map { |input| terms(input) }
        parts.flatten if parts.all?
      end
    end
  end
end
