# frozen_string_literal: true

require_relative "../inference"

module TensorStreamRs
  module Gradients
    # Which nodes a gradient can flow back to. Mostly these are a node's inputs.
    # @api private
    module Edges
      NONE = [].freeze

      @finders = {}

      class << self
        # Replaces the inputs of an op, as backpropagation and its rule's `needed` see them.
        def define(op, &finder) = @finders[op] = finder

        def of(node)
          finder = @finders[node.operation]
          return finder.call(node) if finder

          (Gradients.status(node.operation) == :non_differentiable) ? NONE : node.inputs
        end

        # What makes `node` one source: several nodes may read the same variable.
        def identity(node) = (node.options[:var_name] if node.inputs.empty?) || node

        # The op with several outputs, one of which `node` reads; nil if it is any other node.
        def producer(node)
          return unless node.operation == :index

          source = node.inputs[0]
          source = source.inputs[0] while source.operation == :identity
          source if Inference.outputs?(source.operation)
        end

        # Lists `roots` and all that they reach, each after the nodes that the block gives for it.
        # @return [Hash] each node's edges, in that order
        def upstream(roots)
          order = {}.compare_by_identity
          entered = {}.compare_by_identity
          stack = roots.compact
          while (node = stack.last)
            if entered.key?(node)
              order[node] ||= entered[node]
              stack.pop
            else
              edges = entered[node] = yield(node)
              edges.each { |edge| stack << edge if edge && !entered.key?(edge) }
            end
          end
          order
        end

        # The tensors inside a constant's nested Array, each with its position.
        def embedded(value, path = [])
          return [[value.op, path]] if value.is_a?(TensorStream::Tensor)
          return [] unless value.is_a?(Array) && !value.all?(Numeric)

          value.each_with_index.flat_map { |item, index| embedded(item, [*path, index]) }
        end
      end

      define(:const) { |node| embedded(node.const_value).map(&:first) }

      define(:index) { |node| [producer(node) || node.inputs[0]] }

      # Their further inputs only order or describe them.
      %i[identity print].each { |op| define(op) { |node| node.inputs.first(1) } }
    end
  end
end
