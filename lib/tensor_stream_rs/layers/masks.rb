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

      # The ops that always leave each step at its position.
      STEP_KEEPING = (
        Operations::ELEMENTWISE + Operations::IDENTITIES + %i[case layer_norm softmax log_softmax]
      ).freeze

      # The graph's collection that holds its one Masks. A graph that has never had a mask has none.
      COLLECTION = "padding_masks"

      class << self
        # @param mask [TensorStream::Tensor, nil] booleans, of the tensor's shape without its last axis
        def attach(tensor, mask)
          graph = tensor.graph
          graph.add_to_collection(COLLECTION, new(graph)) if mask && !find(graph)
          find(graph)&.attach(tensor, mask)
          tensor
        end

        # @return [TensorStream::Tensor, Lost, nil]
        def of(tensor) = find(tensor.graph)&.of(tensor)

        private

        def find(graph) = graph.get_collection(COLLECTION)&.first
      end

      def initialize(graph)
        @graph = graph
        # For each node: the masks that all apply to it, or a Lost.
        @states = {}.compare_by_identity
        @visited_count = graph.node_keys.size
      end

      def attach(tensor, mask)
        visit_new_nodes
        @states[tensor.op] = mask && [mask]
      end

      def of(tensor)
        visit_new_nodes
        state = @states[tensor.op]
        return state unless state.is_a?(Array)

        state.reduce { |combined, mask| combined & mask }
      end

      def inspect = "#<#{self.class}>"

      private

      # Nodes are listed in the order of their making, so a node's inputs are visited before it.
      def visit_new_nodes
        @graph.node_keys.drop(@visited_count).each do |key|
          node = @graph.get_node(key)
          state = derive(node)
          @states[node] = state if state
        end
        @visited_count = @graph.node_keys.size
      end

      # The masks that a node inherits from its inputs, or their loss.
      def derive(node)
        return if Operations::SHAPE_READERS.include?(node.operation)

        # A sequence has at least a batch, steps and features.
        rank = node.shape&.ndims
        return if rank && rank < 3

        masked_inputs = Operations.inputs(node).select { |input| @states[input] }
        return if masked_inputs.empty?

        aligned_inputs = masked_inputs.select { |input| input.shape.ndims == rank && keeps_steps?(node, input) }
        masks = states_of(aligned_inputs).grep(Array).flatten.uniq(&:__id__)
        return masks if masks.any?

        earlier_loss = states_of(masked_inputs).grep(Lost).first
        earlier_loss || Lost.new(node.operation)
      end

      def states_of(nodes) = nodes.map { |node| @states[node] }

      def keeps_steps?(node, input)
        case node.operation
        when :mat_mul
          is_left_operand = input.equal?(node.inputs.first.op)
          is_left_operand && !node.options[:transpose_a]
        when :concat
          axis = node.inputs.first.const_value
          [-1, node.shape.ndims - 1].include?(axis)
        else
          STEP_KEEPING.include?(node.operation)
        end
      end
    end
  end
end
