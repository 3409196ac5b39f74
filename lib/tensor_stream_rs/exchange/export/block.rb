# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # A scope of a model that is being exported. It writes into one ONNX graph: the main one, a branch or a loop's body.
    class Block
      attr_reader :export
      # @return [Array<Hash>] the messages of the ONNX nodes that have been written
      attr_reader :nodes

      # @param outer [Block, nil] the enclosing graph, whose values this one may read
      # @param bound [Hash{TensorStream::Operation => Term}] the nodes that stand for its inputs
      def initialize(export, outer: nil, bound: {}, nodes: [])
        @export = export
        @outer = outer
        @nodes = nodes
        @terms = bound.dup.compare_by_identity
      end

      # An empty graph inside this one.
      def subgraph = Block.new(export, outer: self)

      # A block that writes into this same graph, with `terms` in place of the nodes `variables`.
      def with_bound(variables, terms)
        Block.new(export, outer: self, bound: variables.zip(terms).to_h, nodes:)
      end

      # Writes what `roots` need. What only a branch needs is left for that branch.
      # @return [Array<Term, Array<Term>>] what each root gives
      def emit(roots)
        certain = Traversal.postorder(roots) { |node| find(node) ? [] : Needs.certain(node) }
        # Only those are written, but in the order of all that may be needed. A node that is needed both inside and
        # outside a branch then comes before that branch.
        possible = Traversal.postorder(roots) { |node| find(node) ? [] : Needs.possible(node) }
        possible.each_key do |node|
          @terms[node] = Writer.write(self, node) if certain.key?(node) && !find(node)
        end
        roots.map { |root| find(root) }
      end

      # @return [Term, Array<Term>, nil] what `node` gives, if it has been written here or further out
      def find(node)
        @terms[node] || @outer&.find(node)
      end

      # An output needs an ONNX node of its own, as `term` may be an input, a weight or another output.
      # @param node [TensorStream::Operation] what to blame in an error
      def output(term, name, node)
        raise NodeErrors.about(node, :Value, "cannot export it: it is not one tensor") unless term.is_a?(Term)

        # Inside the file an integer may be wider than its cast says, but an output's type is the user's choice.
        dtype = (node.operation == :cast) ? Inference::Types.canonical(node.data_type) : term.dtype
        nodes << if dtype == term.dtype
          Onnx::Messages.node("Identity", [term.name], [name], {})
        else
          Onnx::Messages.node("Cast", [term.name], [name], {to: Onnx::TYPES.index(dtype)})
        end
        Term.new(dtype, term.dims) { name }
      end

      # This block as an attribute of the If or the Loop that is written for `node`.
      def to_message(inputs, results, node)
        outputs = results.map { |term| output(term, export.names.claim("#{node.name}/result"), node) }
        {
          input: inputs.map { |term| port_message(term) },
          output: outputs.map { |term| port_message(term) },
          name: export.names.claim("#{node.name}/body"),
          node: nodes
        }
      end

      private

      # Only a scalar declares its shape, as any other may differ between branches or iterations.
      def port_message(term)
        shape = [] if term.dims == []
        Onnx::Messages.port(term.name, term.dtype, shape)
      end
    end
  end
end
