# frozen_string_literal: true

module TensorStreamRs
  module GraphFiles
    # The nodes of a loaded graph that serve only to train, initialize or save it.
    class TrainingNodes
      STATE_OPS = %i[assign restore_ts save_ts].freeze
      # A file marks gradients only by name. The second form of each is TensorStream's own.
      BACKWARD = %r{(\A|/)(gradients(_\d+)?|gradient_wrt_[^/]*)/}
      PARTIAL_GRADIENT = %r{(\A|/)(gradients(_\d+)?/.*_grad|gradient_wrt_[^/]*)/}
      ADAM_POWER = %r{(\A|/)beta[12]_power(_\d+)?\z}

      # @param nodes [Array<TensorStream::Operation>] all of the graph's, each after its inputs
      def initialize(graph, nodes)
        @readers = graph.readers
        @nodes = nodes
        @updates = nodes.select { |node| Traits[node.operation].updates }
      end

      # TensorStream's suite pins the frozen file of a graph that TensorStream alone built for gradient descent.
      def pinned? = slots.empty? && @nodes.any? { |node| node.name.b.start_with?("gradient_wrt_") }

      def assignments = with_readers(@nodes.select { |node| node.operation == :assign })

      # A loss stays, as does a gradient that something other than an optimizer reads.
      def all
        dropped = with_readers(@updates + @nodes.select { |node| STATE_OPS.include?(node.operation) })
        forward = forward_nodes
        @nodes.reverse_each do |node|
          readers = @readers.of(node)
          next if forward.include?(node) || !readers.all? { |reader| dropped.include?(reader) }

          dropped << node if readers.any? || node.name.b.match?(PARTIAL_GRADIENT)
        end
        dropped
      end

      private

      def with_readers(nodes) = Set.new.compare_by_identity.merge(nodes + @readers.downstream_of(nodes))

      # The names of the optimizers' own variables.
      def slots
        @slots ||= @updates.flat_map { |update| update.inputs.first(Traits[update.operation].updates.to_i).drop(1) }
          .filter_map { |input| Bridge::Translation.variable_behind(input) }.to_set { |read| read.options[:var_name] }
      end

      # The model's variables, and whatever is computed from them or from a placeholder but from no gradient.
      def forward_nodes
        variables = @nodes.select { |node| node.operation == :variable_v2 && !optimizer_state?(node.options[:var_name]) }
        placeholders = @nodes.select { |node| node.operation == :placeholder }
        with_readers(variables + placeholders).subtract(placeholders).subtract(with_readers(@nodes.select { |node| node.name.b.match?(BACKWARD) }))
      end

      def optimizer_state?(name) = slots.include?(name) || (slots.any? && name.b.match?(ADAM_POWER))
    end
  end
end
