# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    # Proves, without knowing any length, that an operand is not broadcast, so that its gradient needs no reduction.
    #
    # A tensor's origins are the nodes whose shapes, broadcast together, give its own. `sin(x) * x + 1` has just `x`.
    # @api private
    class ShapeOrigins
      MOST = 4

      def initialize
        @origins = {}.compare_by_identity
      end

      # Whether broadcasting `tensor` against `other` leaves its shape as it is.
      def covers?(tensor, other) = of(other).subset?(of(tensor))

      def of(tensor)
        @origins.fetch(tensor.op) do |root|
          Traversal.postorder([root]) { |node| @origins.key?(node) ? [] : operands(node) }.each do |node, operands|
            @origins[node] ||= derive(node, operands)
          end
          @origins.fetch(root)
        end
      end

      private

      def operands(node) = node.inputs.first(Traits[node.operation].shape_inputs || 0)

      def derive(node, operands)
        return Set[] if node.shape.ndims.eql?(0)

        all = operands.map { |operand| @origins.fetch(operand) }.reduce(:|)
        (all && all.size <= MOST) ? all : Set[even_split(node) || node]
      end

      # The pieces of an even split are all alike.
      def even_split(node)
        producer = Edges.producer(node)
        producer if producer&.operation == :split && producer.inputs[1].const_value.is_a?(Integer)
      end
    end
  end
end
