# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    # Recognises a sparse gradient: that of a table whose rows were gathered. Such a scatter is a `gather_grad` node,
    # whose inputs are the rows' gradients, their indices and the table's shape.
    # @api private
    module ScatteredRows
      def self.scatter?(node)
        node.operation == :gather_grad && node.options[:axis].eql?(0)
      end

      # Whether `node` is a scatter with a scalar index, like the gradient of `x[0]`.
      def self.single_row?(node)
        scatter?(node) && node.inputs[1].shape.ndims.eql?(0)
      end

      # @return [Array<TensorStream::Operation>, nil] the scatters that `node` sums; nil if any of its terms is dense
      def self.terms(node)
        return [node] if scatter?(node)

        plain_identity = node.operation == :identity && node.inputs.size == 1
        return unless plain_identity || node.operation == :add_n

        terms_of_inputs = node.inputs.map { |input| terms(input) }
        terms_of_inputs.flatten if terms_of_inputs.all?
      end
    end
  end
end
