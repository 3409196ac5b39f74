# frozen_string_literal: true

module TensorStreamRs
  module GraphFiles
    # The nodes of a loaded graph that serve only to train, initialize or save it.
    class TrainingNodes
      STATE_OPS = %i[assign restore_ts save_ts].freeze
      # A file marks gradients only by their names' scopes. "gradient_wrt_" is TensorStream's own.
      BACKWARD_PASS = %r{(\A|/)(gradients(_\d+)?|gradient_wrt_[^/]*)/}
      # The nodes inside one op's gradient, as opposed to a result of `gradients`.
      PARTIAL_GRADIENT = %r{(\A|/)(gradients(_\d+)?/.*_grad|gradient_wrt_[^/]*)/}
      ADAM_POWER = %r{(\A|/)beta[12]_power(_\d+)?\z}

      # @param nodes [Array<TensorStream::Operation>] all of the graph's, each after its inputs
      def initialize(graph, nodes)
        @readers = graph.readers
        @nodes = nodes
        @updates = nodes.select { |node| Traits[node.operation].updates }
      end

      # Whether TensorStream alone built the graph, for gradient descent. Its suite pins such a graph's frozen file.
      def pinned_by_suite?
        slot_names.empty? && @nodes.any? { |node| node.name.b.start_with?("gradient_wrt_") }
      end

      # All that TensorStream's own freezer drops.
      def assignments = with_readers(nodes_of(:assign))

      # A loss stays, as does a gradient that something other than an optimizer reads.
      # @return [Set<TensorStream::Operation>]
      def all
        dropped = with_readers(@updates + nodes_of(*STATE_OPS))
        forward = forward_nodes
        @nodes.reverse_each do |node|
          dropped << node if !forward.include?(node) && serves_only?(node, dropped)
        end
        dropped
      end

      private

      def nodes_of(*operations)
        @nodes.select { |node| operations.include?(node.operation) }
      end

      def with_readers(nodes)
        Set.new.compare_by_identity.merge(nodes + @readers.downstream_of(nodes))
      end

      # A node that nothing reads may be an output, unless it is a leftover inside a gradient.
      def serves_only?(node, dropped)
        readers = @readers.of(node)
        return node.name.b.match?(PARTIAL_GRADIENT) if readers.empty?

        readers.all? { |reader| dropped.include?(reader) }
      end

      # The model's variables, and whatever is computed from them or from a placeholder but from no gradient.
      def forward_nodes
        weights = nodes_of(:variable_v2).reject { |node| optimizer_state?(node.options[:var_name]) }
        placeholders = nodes_of(:placeholder)
        backward = with_readers(@nodes.select { |node| node.name.b.match?(BACKWARD_PASS) })
        with_readers(weights + placeholders).subtract(placeholders).subtract(backward)
      end

      def optimizer_state?(name)
        slot_names.include?(name) || (slot_names.any? && name.b.match?(ADAM_POWER))
      end

      # The optimizers' own variables. An update's first input is the weight, and the others that it changes are slots.
      def slot_names
        @slot_names ||= begin
          slots = @updates.flat_map { |update| update.inputs.first(Traits[update.operation].updates.to_i).drop(1) }
          slots.filter_map { |slot| Checkpoint.variable_name(slot) }.to_set
        end
      end
    end
  end
end
