# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream's `breakpoint!` does nothing.
    module Breakpoints
      # Calls the block with the node, its first two inputs and its result, whenever the node runs.
      def breakpoint!(&block)
        op.breakpoint = block
        self
      end
    end

    # TensorStream's `enable_eager_execution` does nothing. With this, an op runs when it is asked for its value.
    module EagerValues
      def value = eager? ? run : super

      def to_f = eager? ? run.to_f : super

      def to_i = eager? ? run.to_i : super

      # Ruby calls this to splat a tensor, and allows only an Array or nil.
      def to_a
        return super unless eager?

        result = run
        result if result.is_a?(Array)
      end

      private

      # A node in a loop's body has no single value.
      def eager? = graph.executing_eagerly? && !options[:frame]
    end

    # TensorStream's `add_check_numerics_ops` knows nothing of loops. A check must be in the same loop as the node that
    # reads it, and a loop's own inputs must stay as they are.
    module NumericChecks
      UNCHECKED_READERS = %i[while_loop flow_group no_op].freeze

      def add_check_numerics_ops
        graph = TensorStream.get_default_graph
        graph.nodes.values.uniq(&:object_id).each do |node|
          next if !node.is_a?(TensorStream::Operation) || UNCHECKED_READERS.include?(node.operation)

          node.inputs = node.inputs.map { |input| NumericChecks.checked(graph, input, node) }
        end
      end

      # `input` behind a `check_numerics` node, if it holds floats.
      def self.checked(graph, input, reader)
        return input unless input.is_a?(TensorStream::Operation)
        return input if !Inference::Types.float?(input.data_type) || input.operation == :while_loop

        label = "#{reader.name}/#{input.name}"
        options = {message: label, name: "check/#{label}", **reader.options.slice(:frame)}
        graph.add_op!(:check_numerics, input, options)
      end
    end
  end
end
