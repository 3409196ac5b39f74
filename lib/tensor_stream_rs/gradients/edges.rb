# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    # The edges of the graph as backpropagation sees it: the nodes that a node's gradient can flow back to.
    # For most ops these are its inputs.
    # @api private
    module Edges
      NONE = [].freeze

      # A tensor inside a constant's nested Array, as in `[[1, x]]`, and the indices that lead to it.
      Embedded = Struct.new(:node, :path)

      @finders = {}

      class << self
        # Gives an op other edges than its inputs. Its rule's `needed` and its result then follow these edges.
        def define(op, &finder)
          @finders[op] = finder
        end

        def of(node)
          finder = @finders[node.operation]
          return finder.call(node) if finder
          return NONE if Gradients.status(node.operation) == :non_differentiable

          node.inputs
        end

        # What identifies `node` as a source. All reads of one variable are the same source, so they share its name.
        def source_key(node)
          variable_name = node.options[:var_name] if node.inputs.empty?
          variable_name || node
        end

        # If `node` reads one output of an op that has several, that op; otherwise nil.
        def producer(node)
          return unless node.operation == :index

          source = node.inputs[0]
          source = source.inputs[0] while source.operation == :identity
          source if Inference.outputs?(source.operation)
        end

        # @return [Array<Embedded>] the tensors inside a constant's value
        def embedded(value, path = [])
          return [Embedded.new(value.op, path)] if value.is_a?(TensorStream::Tensor)
          return [] if !value.is_a?(Array) || value.all?(Numeric)

          value.each_with_index.flat_map { |item, index| embedded(item, [*path, index]) }
        end
      end
    end
  end
end
