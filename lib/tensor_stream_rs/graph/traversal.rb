# frozen_string_literal: true

module TensorStreamRs
  # Walks a graph without recursion, as it may be far deeper than the stack.
  # @api private
  module Traversal
    # Lists `roots` and all nodes reachable from them, each after the nodes that the block gives for it.
    # @return [Hash] each node's edges, in that order
    def self.postorder(roots)
      order = {}.compare_by_identity
      entered = {}.compare_by_identity
      stack = roots.compact
      while (node = stack.last)
        if entered.key?(node)
          order[node] ||= entered[node]
          stack.pop
        else
          edges = entered[node] = yield(node)
          edges.each { |edge| stack << edge if edge && !entered.key?(edge) }
        end
      end
      order
    end
  end
end
