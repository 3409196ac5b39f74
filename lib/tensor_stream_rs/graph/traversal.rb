# frozen_string_literal: true

module TensorStreamRs
  # Walks a graph without recursion, as it may be far deeper than the stack.
  # @api private
  module Traversal
    # Visits `roots` and all that is reachable from them, depth first.
    # @yieldparam node [Object] each node, once
    # @yieldreturn [Array] the nodes that it leads to, usually its inputs; nils are skipped
    # @return [Hash] from each node to what the block gave for it. A node comes after those that it leads to.
    def self.postorder(roots)
      finished = {}.compare_by_identity
      edges_of = {}.compare_by_identity
      stack = roots.compact
      while (node = stack.last)
        if edges_of.key?(node)
          finished[node] ||= edges_of[node]
          stack.pop
        else
          edges = yield(node)
          edges_of[node] = edges
          edges.each { |edge| stack << edge if edge && !edges_of.key?(edge) }
        end
      end
      finished
    end
  end
end
