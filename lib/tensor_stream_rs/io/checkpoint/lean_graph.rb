# frozen_string_literal: true

module TensorStreamRs
  module Checkpoint
    # The graph file of a safetensors checkpoint, which leaves out large initial values.
    #
    # Such a constant would take ten times longer to write than the checkpoint that supersedes it, so a placeholder of
    # its name stands in for it.
    module LeanGraph
      MAX_KEPT_ELEMENTS = 4096
      # Ops that may stand between an initial value and its variable.
      PASS_THROUGH_OPS = %i[cast fill identity reshape].freeze

      class << self
        def records(nodes)
          omitted = Set.new.compare_by_identity.merge(nodes.select { |node| large_constant?(node) })
          omitted.subtract(used_in_computation(nodes)) if omitted.any?
          nodes.lazy.map { |node| omitted.include?(node) ? placeholder_record(node) : GraphFiles::Records.write(node) }
        end

        private

        def large_constant?(node)
          node.operation == :const && node.shape.known? && node.shape.shape.reduce(1, :*) > MAX_KEPT_ELEMENTS
        end

        # The nodes whose values go anywhere but into a variable. Going backwards meets each node after its readers.
        def used_in_computation(nodes)
          used = Set.new.compare_by_identity
          nodes.reverse_each do |node|
            next if node.operation == :assign
            next if PASS_THROUGH_OPS.include?(node.operation) && !used.include?(node)

            operands = [node.inputs, node.options.except(:value).values].flatten.grep(TensorStream::Tensor)
            used.merge(operands.map(&:op))
          end
          used
        end

        def placeholder_record(node)
          attrs = {data_type: node.data_type, shape: node.shape.shape.dup}
          {op: "placeholder", name: node.name, data_type: node.data_type, inputs: [], attrs:}
        end
      end
    end
  end
end
