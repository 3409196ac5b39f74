# frozen_string_literal: true

module TensorStreamRs
  # Refuses a run in which one rank might reach a collective that another does not.
  # @api private
  module Lockstep
    # How many of its inputs a branching op always runs.
    ALWAYS_RUN = {case: 1, cond: 0}.freeze

    def self.check(fetches)
      nodes = fetches.map(&:op)
      verdicts = nodes.fetch(0).graph.lockstep_verdicts
      key = [nodes.fetch(0).graph.revision, *nodes.map(&:object_id)]
      stray = verdicts.fetch(key) { verdicts[key] = stray(nodes) } or return

      raise NodeErrors.about(stray, :Value, "a collective cannot be in a branch or a loop, which the ranks could take differently; " \
        "compute it outside, and fetch it or make it a control dependency")
    end

    def self.stray(nodes)
      certain = Traversal.postorder(nodes) do |node|
        Readers.sources(node).then { |all| all.first(ALWAYS_RUN.fetch(node.operation, all.size)) }
      end
      Traversal.postorder(nodes) { |node| Readers.sources(node) }.keys.find do |node|
        node.operation == :collective_wait && (node.options[:frame] || !certain.key?(node))
      end
    end
    private_class_method :stray
  end
end
