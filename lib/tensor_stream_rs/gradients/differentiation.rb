# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    # The work of `TensorStream.gradients`: checks the user's arguments, seeds each result and runs {Backpropagation}.
    # @api private
    module Differentiation
      class << self
        # @param results [TensorStream::Tensor, Array] the user's `ys`
        # @param sources [TensorStream::Tensor, Array] `xs`
        # @param stops [TensorStream::Tensor, Array, nil] `stop_gradients`
        # @param weights [TensorStream::Tensor, Array, nil] `grad_ys`
        # @param zeros [Boolean] whether an unconnected source gets zeros, and not nil
        def gradients(results, sources, name:, stops:, weights: nil, zeros: true)
          result_nodes = nodes(:ys, [results].flatten)
          source_nodes = nodes(:xs, sources)
          stop_nodes = nodes(:stop_gradients, stops || [])
          graph = common_graph(result_nodes, source_nodes)
          weight_list = one_for_each_result(weights, result_nodes.size)

          grads = [] #: Array[node?]
          graph.as_default do
            graph.name_scope(name || "gradients") do
              builder = Builder.new(graph, stop_nodes)
              seeds = result_nodes.zip(weight_list).map { |result, weight| seed(builder, result, weight) }
              grads = backpropagate(builder, seeds, source_nodes, zeros)
            end
          end
          grads
        end

        private

        def nodes(role, tensors)
          list = tensors.is_a?(Array) ? tensors : [tensors]
          list.map do |tensor|
            next tensor.op if tensor.is_a?(TensorStream::Tensor)

            raise TensorStream::ValueError, "#{role} must hold tensors, not #{tensor.class}"
          end
        end

        def common_graph(results, sources)
          raise TensorStream::ValueError, "there is nothing to differentiate" if results.empty?

          graph = results.fetch(0).graph
          foreign = (results + sources).find { |node| !node.graph.equal?(graph) }
          raise TensorStream::ValueError, "#{foreign.name} belongs to another graph" if foreign

          graph
        end

        def one_for_each_result(weights, count)
          return Array.new(count) if weights.nil?

          list = weights.is_a?(Array) ? weights : [weights]
          raise TensorStream::ValueError, "grad_ys must have one entry for each of ys" unless list.size == count

          list
        end

        # A result's own gradient is ones, or else the user's weight in the result's type and shape.
        def seed(builder, result, weight)
          return Backpropagation::Seed.new(result, builder.ones_like(result)) unless weight

          grad = builder.cast(Literals.operand_for(result, weight).op, result.data_type)
          same_shape = result.shape.known? && grad.shape.shape == result.shape.shape
          grad = builder.op(:broadcast_to, grad, builder.shape(result)) unless same_shape
          Backpropagation::Seed.new(result, grad)
        end

        def backpropagate(builder, seeds, sources, zeros)
          control_dependency = builder.graph.get_dependency_scope
          grads = Backpropagation.new(builder, sources).run(seeds)
          sources.zip(grads).map do |source, grad|
            grad ||= builder.zeros_like(source) if zeros
            next grad unless grad && control_dependency

            builder.op(:identity, grad, control_dependency)
          end
        end
      end
    end
  end
end
