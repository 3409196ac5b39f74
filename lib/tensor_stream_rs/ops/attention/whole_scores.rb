# frozen_string_literal: true

module TensorStreamRs
  module Ops
    module Attention
      # Attention's gradients in plain ops, which hold all the scores. They serve what the tiled kernel does not give:
      # the gradient of a mask, and second derivatives.
      # @api private
      class WholeScores
        # @param inputs [Array] those of the `attention` op
        def initialize(builder, node, inputs)
          @b = builder
          @options = node.options
          @queries, @keys, @values, @mask, @rate, @seed = inputs
        end

        def scores_gradient(grad)
          slopes = dropped(@b.op(:mat_mul, grad, repeated(@values), transpose_b: true))
          @b.mul(weights, @b.sub(slopes, @b.sum(@b.mul(slopes, weights), -1, keepdims: true)))
        end

        # Of the queries, the keys and the values.
        def gradients(grad)
          scores = scaled(scores_gradient(grad))
          [
            @b.op(:mat_mul, scores, repeated(@keys)),
            gathered(@b.op(:mat_mul, scores, @queries, transpose_a: true), @keys),
            gathered(@b.op(:mat_mul, dropped(weights), grad, transpose_a: true), @values)
          ]
        end

        private

        def weights
          @weights ||= begin
            scores = masked(scaled(@b.op(:mat_mul, @queries, repeated(@keys), transpose_b: true)))
            blind = @b.equal(@b.op(:reduce_max, scores, -1, keepdims: true), -Float::INFINITY)
            blind = @b.op(:broadcast_to, blind, @b.shape(scores))
            @b.where(blind, 0, @b.op(:softmax, @b.where(blind, 0, scores)))
          end
        end

        def masked(scores)
          hide = ->(seen) { @b.where(@b.op(:broadcast_to, seen, @b.shape(scores)), scores, -Float::INFINITY) }
          scores = @b.float?(@mask) ? @b.add(scores, @mask) : hide.call(@mask) if @mask
          return scores unless @options[:causal]

          hide.call(@b.less_equal(@b.range(@b.length(scores, -1)), @b.reshape(@b.range(@b.length(scores, -2)), [-1, 1])))
        end

        def scaled(tensor)
          return @b.mul(tensor, @options[:scale]) if @options[:scale]

          @b.div(tensor, @b.op(:sqrt, @b.cast(@b.length(@queries, -1), tensor.data_type)))
        end

        def dropped(tensor) = @rate ? @b.mul(tensor, @b.op(:attention_dropout, tensor, @rate, @seed)) : tensor

        # Keys or values, with a head for each head of queries.
        def repeated(shared)
          copies = @b.op(:tile, @b.reshape(shared, [heads(shared), 1, -1]), @b.op(:stack, 1, group, 1))
          dims = @b.op(:concat, 0, @b.op(:strided_slice, @b.shape(@queries), [0], [-2], [1]), @b.op(:stack, @b.length(shared, -2), @b.length(shared, -1)))
          @b.reshape(copies, dims)
        end

        # The adjoint of {#repeated}.
        def gathered(grad, shared) = @b.reshape_like(@b.sum(@b.reshape(grad, [heads(shared), group, -1]), [1]), shared)

        def heads(tensor) = @b.floor_div(@b.size(tensor), @b.mul(@b.length(tensor, -2), @b.length(tensor, -1)))

        def group = @b.floor_div(heads(@queries), heads(@keys))
      end
    end
  end
end
