# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # Tracks, in one graph, which steps of each sequence tensor are real and which are padding.
    #
    # A layer attaches a mask to its result. From there the mask follows any op that leaves the steps where they are, so
    # `x + positions` has the mask of `x`. Any other op loses it, and a layer that needs the mask then raises.
    # @api private
    class Masks
      # In place of a mask that did not pass through `operation`.
      Lost = Struct.new(:operation)

      KEEPING = (Operations::ELEMENTWISE + Operations::IDENTITIES + %i[case layer_norm softmax log_softmax]).freeze

      class << self
        # @param mask [TensorStream::Tensor, nil] booleans, of the tensor's shape without its last axis
        def attach(tensor, mask)
          graph = tensor.graph
          graph.add_to_collection(collection, new(graph)) if mask && !find(graph)
          find(graph)&.attach(tensor, mask)
          tensor
        end

        # @return [TensorStream::Tensor, Lost, nil]
        def of(tensor) = find(tensor.graph)&.of(tensor)

        private

        def collection = "padding_masks"

        def find(graph) = graph.get_collection(collection)&.first
      end

      def initialize(graph)
        @graph = graph
        @states = {}.compare_by_identity
        @indexed = graph.node_keys.size
      end

      def attach(tensor, mask)
        catch_up
        @states[tensor.op] = mask && [mask]
      end

      def of(tensor)
        catch_up
        state = @states[tensor.op]
        state.is_a?(Array) ? state.reduce { |both, mask| both & mask } : state
      end

      def inspect = "#<#{self.class}>"

      private

      def catch_up
        @graph.node_keys.drop(@indexed).each do |key|
          node = @graph.get_node(key)
          state = derive(node)
          @states[node] = state if state
        end
        @indexed = @graph.node_keys.size
      end

      # The masks that a node inherits from its inputs, or their loss.
      def derive(node)
        rank = node.shape&.ndims
        return if Operations::SHAPE_READERS.include?(node.operation) || (rank && rank < 3)

        marked = Operations.inputs(node).select { |input| @states[input] }
        return if marked.empty?

        kept = marked.select { |input| input.shape.ndims == rank && keeps_steps?(node, input) }
        masks = kept.map { |input| @states[input] }.grep(Array).flatten.uniq(&:__id__)
        return masks if masks.any?

        marked.map { |input| @states[input] }.grep(Lost).first || Lost.new(node.operation)
      end

      def keeps_steps?(node, input)
        case node.operation
        when :mat_mul then input.equal?(node.inputs.first.op) && !node.options[:transpose_a]
        when :concat then [-1, node.shape.ndims - 1].include?(node.inputs.first.const_value)
        else KEEPING.include?(node.operation)
        end
      end
    end
  end
end
