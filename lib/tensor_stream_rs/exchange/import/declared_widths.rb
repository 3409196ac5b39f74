# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Makes a model's integers wrap at their declared widths, as its format specifies, in a graph whose own integers grow.
    class DeclaredWidths
      # These compute nothing, and may be shared with the rest of the graph.
      LEAVES = %i[const placeholder variable variable_v2].freeze

      # @param inputs [Array<TensorStream::Tensor>] the nodes at which the model begins
      def initialize(inputs)
        @inputs = inputs.map(&:op).to_set.compare_by_identity
      end

      # Marks the model's nodes that `tensor` depends on.
      # @return [TensorStream::Tensor] `tensor`
      def keep(tensor)
        nodes = Traversal.postorder([tensor.op]) { |node| unmarked?(node) ? Readers.sources(node) : [] }.keys
        nodes.each { |node| node.options[:wraps] = true if unmarked?(node) }
        tensor
      end

      private

      def unmarked?(node) = !(@inputs.include?(node) || LEAVES.include?(node.operation) || node.options[:wraps])
    end
  end
end
