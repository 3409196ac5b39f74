# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # One graph of a model that is being exported: the main one, a branch or a loop's body.
    class Block
      attr_reader :export, :nodes

      # @param bound [Hash{TensorStream::Operation => Term}] the nodes that stand for its inputs
      # @param nodes [Array] those of `outer`, to write into its graph with other inputs
      def initialize(export, outer, bound = {}, nodes: [])
        @export, @outer, @nodes = export, outer, nodes
        @terms = bound.dup.compare_by_identity
      end

      # Writes what `roots` need. What only a branch needs is left for that branch.
      # @return [Array<Term, Array<Term>>]
      def emit(roots)
        certain = Traversal.postorder(roots) { |node| find(node) ? [] : Needs.certain(node) }
        Traversal.postorder(roots) { |node| find(node) ? [] : Needs.possible(node) }.each_key do |node|
          @terms[node] = Writer.new(self, node).write if certain.key?(node) && !find(node)
        end
        roots.map { |root| find(root) }
      end

      def find(node) = @terms[node] || @outer&.find(node)

      # An output needs a node of its own, as it may be an input, a weight or another output.
      def output(term, name, node) = Writer.new(self, node).output(term, name)

      # @return [Hash] the message of a subgraph
      def graph(inputs, results, node)
        outputs = results.map { |term| output(term, export.claim("#{node.name}/result"), node) }
        input, output = [inputs, outputs].map do |terms|
          terms.map { |term| Onnx::Messages.port(term.name, term.dtype, ([] if term.dims == [])) }
        end
        {name: export.claim("#{node.name}/body"), node: nodes, input:, output:}
      end
    end
  end
end
