# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    # Proves, without knowing any length, that an operand is not broadcast, so that its gradient needs no reduction.
    #
    # A tensor's origins are the nodes whose shapes, broadcast together, give its own. `sin(x) * x + 1` has just `x`,
    # and a scalar has none. If `b` has no origin that `a` lacks, then `a + b` has the shape of `a`.
    # @api private
    class ShapeOrigins
      # A node with more origins than this is its own origin, which keeps the sets small.
      MAX_ORIGINS = 4

      def initialize
        @origins = {}.compare_by_identity
      end

      # Whether broadcasting `tensor` against `other` is sure to leave its shape as it is.
      def covers?(tensor, other) = of(other).subset?(of(tensor))

      # @return [Set<TensorStream::Operation>] the origins of `tensor`
      def of(tensor)
        root = tensor.op
        find_origins(root) unless @origins.key?(root)
        @origins.fetch(root)
      end

      private

      def find_origins(root)
        nodes = Traversal.postorder([root]) { |node| @origins.key?(node) ? [] : shape_inputs(node) }
        nodes.each do |node, inputs|
          @origins[node] ||= derive(node, inputs)
        end
      end

      # The inputs whose shapes broadcast to the node's. Only elementwise ops have any.
      def shape_inputs(node)
        node.inputs.first(Traits[node.operation].shape_inputs || 0)
      end

      def derive(node, inputs)
        return Set[] if node.shape.ndims.eql?(0)

        inherited = inputs.map { |input| @origins.fetch(input) }.reduce(:|)
        return inherited if inherited && inherited.size <= MAX_ORIGINS

        Set[even_split(node) || node]
      end

      # The `split` into equal pieces that `node` is a piece of, if any. All its pieces have one shape, so one origin.
      def even_split(node)
        producer = Edges.producer(node)
        return unless producer && producer.operation == :split

        producer if producer.inputs[1].const_value.is_a?(Integer)
      end
    end
  end
end
