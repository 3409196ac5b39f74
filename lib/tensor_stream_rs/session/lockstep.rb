# frozen_string_literal: true

module TensorStreamRs
  # Refuses a run in which one rank might reach a collective that another does not, as they would then wait for ever.
  # @api private
  module Lockstep
    # How many of its inputs a branching op always runs.
    ALWAYS_RUN = {case: 1, cond: 0}.freeze

    PROBLEM = "a collective cannot be in a branch or a loop, which the ranks could take differently; " \
      "compute it outside, and fetch it or make it a control dependency"

    class << self
      # The graph remembers the verdict for each set of fetches.
      def check(fetches)
        nodes = fetches.map(&:op)
        graph = nodes.fetch(0).graph
        verdicts = graph.lockstep_verdicts
        key = [graph.revision, *nodes.map(&:object_id)]
        collective = verdicts.fetch(key) { verdicts[key] = conditional_collective(nodes) }
        raise NodeErrors.about(collective, :Value, PROBLEM) if collective
      end

      private

      # @return [TensorStream::Operation, nil] a collective that is in a loop, or that only a branch needs
      def conditional_collective(nodes)
        reachable = Traversal.postorder(nodes) { |node| Readers.sources(node) }
        always_run = Traversal.postorder(nodes) { |node| unconditional_sources(node) }

        collectives = reachable.keys.select { |node| node.operation == :collective_wait }
        collectives.find { |node| node.options[:frame] || !always_run.key?(node) }
      end

      def unconditional_sources(node)
        sources = Readers.sources(node)
        sources.first(ALWAYS_RUN.fetch(node.operation, sources.size))
      end
    end
  end
end
