# frozen_string_literal: true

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

        # The key of `node` as a source. All reads of one variable share it.
        def source_key(node) = (node.options[:var_name] if node.inputs.empty?) || node

        # The op with several outputs, one of which `node` reads; nil if it is any other node.
        def producer(node)
          return unless node.operation == :index

          source = node.inputs[0]
          source = source.inputs[0] while source.operation == :identity
          source if Inference.outputs?(source.operation)
        end

        # The tensors inside a constant's nested Array, each with its position.
        def embedded(value, path = [])
          return [[value.op, path]] if value.is_a?(TensorStream::Tensor)
          return [] unless value.is_a?(Array) && !value.all?(Numeric)

          value.each_with_index.flat_map { |item, index| embedded(item, [*path, index]) }
        end
      end
    end
  end
end
