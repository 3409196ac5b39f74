# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `breakpoint!` and eager execution do nothing, and `add_check_numerics_ops` knows nothing of loops.
    module Debugging
      # Calls the block with the node, its first two inputs and its result, whenever the node runs.
      def breakpoint!(&block)
        op.breakpoint = block
        self
      end

      # An op gives its value when it is asked for it.
      module Eager
        def value = eager? ? run : super

        def to_a = eager? ? run.then { |result| result if result.is_a?(Array) } : super

        def to_f = eager? ? run.to_f : super

        def to_i = eager? ? run.to_i : super

        private

        def eager? = graph.executing_eagerly? && !options[:frame]
      end

      # A check runs where its reader does, and a loop's own inputs keep their places.
      module Checks
        def add_check_numerics_ops
          graph = TensorStream.get_default_graph
          graph.nodes.values.uniq(&:object_id).each do |node|
            next if !node.is_a?(TensorStream::Operation) || %i[while_loop flow_group no_op].include?(node.operation)

            node.inputs = node.inputs.map do |input|
              unless input.is_a?(TensorStream::Operation) && Inference::Types.float?(input.data_type) && input.operation != :while_loop
                next input
              end

              label = "#{node.name}/#{input.name}"
              graph.add_op!(:check_numerics, input, {message: label, name: "check/#{label}", **node.options.slice(:frame)})
            end
          end
        end
      end
    end
  end
end
