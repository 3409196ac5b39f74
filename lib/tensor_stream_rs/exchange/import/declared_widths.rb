# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Makes a model's integers wrap at their declared widths, as its format specifies, in a graph whose own integers
    # would grow instead. It gives the model's nodes the option `wraps`.
    class DeclaredWidths
      # These compute nothing, and may be shared with the rest of the graph.
      LEAVES = %i[const placeholder variable variable_v2].freeze

      # @param inputs [Array<TensorStream::Tensor>] the nodes at which the model begins
      def initialize(inputs)
        @inputs = inputs.map(&:op).to_set.compare_by_identity
      end

      # Marks the model's nodes that `tensor` depends on.
      def mark(tensor)
        nodes = Traversal.postorder([tensor.op]) { |node| needs_mark?(node) ? Readers.sources(node) : [] }
        nodes.each_key { |node| node.options[:wraps] = true if needs_mark?(node) }
      end

      private

      def needs_mark?(node)
        !@inputs.include?(node) && !LEAVES.include?(node.operation) && !node.options[:wraps]
      end
    end
  end
end
