# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    # The work of `TensorStream.gradients`.
    # @api private
    module Differentiation
      class << self
        def gradients(results, sources, name:, stops:, weights: nil, zeros: true)
          results, sources, stops = {ys: [results].flatten, xs: sources, stop_gradients: stops || []}.map { |role, list| nodes(role, list) }
          graph = (results.first || raise(TensorStream::ValueError, "there is nothing to differentiate")).graph
          stranger = (results + sources).find { |node| !node.graph.equal?(graph) }
          raise TensorStream::ValueError, "#{stranger.name} belongs to another graph" if stranger

          weights = [weights] unless weights.nil? || weights.is_a?(Array)
          raise TensorStream::ValueError, "grad_ys must have one entry for each of ys" if weights && weights.size != results.size

          grads = []
          graph.as_default do
            graph.name_scope(name || "gradients") { grads = build(Builder.new(graph, stops), results.zip(weights || []), sources, zeros) }
          end
          grads
        end

        private

        def build(builder, results, sources, zeros)
          seeds = results.map { |result, weight| [result, weight ? seed(builder, result, weight) : builder.ones_like(result)] }
          dependency = builder.graph.get_dependency_scope
          Backpropagation.new(builder, sources).run(seeds).zip(sources).map do |grad, source|
            grad ||= builder.zeros_like(source) if zeros
            (dependency && grad) ? builder.op(:identity, grad, dependency) : grad
          end
        end

        def seed(builder, result, weight)
          given = builder.cast(Literals.operand_for(result, weight).op, result.data_type)
          (result.shape.known? && given.shape.shape == result.shape.shape) ? given : builder.op(:broadcast_to, given, builder.shape(result))
        end

        def nodes(role, list)
          (list.is_a?(Array) ? list : [list]).map do |tensor|
            tensor.is_a?(TensorStream::Tensor) ? tensor.op : raise(TensorStream::ValueError, "#{role} must hold tensors, not #{tensor.class}")
          end
        end
      end
    end
  end
end
