# frozen_string_literal: true

module TensorStreamRs
  module Ops
    module Attention
      # Attention's gradients in plain ops, which hold the whole matrix of scores in memory. They serve what the tiled
      # kernel does not give: the gradient of a mask, and second derivatives.
      #
      #     scores = mask(scale(queries keys'))
      #     weights = softmax(scores)
      #     result = dropout(weights) values
      # @api private
      class WholeScores
        # @param inputs [Array] those of the `attention` op
        def initialize(builder, node, inputs)
          @builder = builder
          @options = node.options
          @queries, @keys, @values, @mask, @rate, @seed = inputs
        end

        # The gradient of the scores, given that of the result.
        def scores_gradient(grad)
          weights_grad = dropout(@builder.op(:mat_mul, grad, repeat_heads(@values), transpose_b: true))
          weighted_mean = @builder.sum(@builder.mul(weights_grad, weights), -1, keepdims: true)
          @builder.mul(weights, @builder.sub(weights_grad, weighted_mean))
        end

        # The gradients of the queries, the keys and the values.
        def gradients(grad)
          product_grad = scale(scores_gradient(grad))
          queries_grad = @builder.op(:mat_mul, product_grad, repeat_heads(@keys))
          keys_grad = sum_heads(@builder.op(:mat_mul, product_grad, @queries, transpose_a: true), @keys)
          values_grad = sum_heads(@builder.op(:mat_mul, dropout(weights), grad, transpose_a: true), @values)
          [queries_grad, keys_grad, values_grad]
        end

        private

        def weights
          @weights ||= begin
            product = @builder.op(:mat_mul, @queries, repeat_heads(@keys), transpose_b: true)
            softmax_or_zeros(apply_masks(scale(product)))
          end
        end

        # A row that is masked throughout gets zeros. Its softmax would be NaN.
        def softmax_or_zeros(scores)
          row_maximum = @builder.op(:reduce_max, scores, -1, keepdims: true)
          masked_row = @builder.equal(row_maximum, -Float::INFINITY)
          in_masked_row = @builder.op(:broadcast_to, masked_row, @builder.shape(scores))
          safe_scores = @builder.where(in_masked_row, 0, scores)
          @builder.where(in_masked_row, 0, @builder.op(:softmax, safe_scores))
        end

        def apply_masks(scores)
          mask = @mask
          if mask
            scores = @builder.float?(mask) ? @builder.add(scores, mask) : hide_unless(mask, scores)
          end
          @options[:causal] ? hide_unless(causal_mask(scores), scores) : scores
        end

        def causal_mask(scores)
          key_positions = @builder.range(@builder.length(scores, -1))
          query_positions = @builder.range(@builder.length(scores, -2))
          @builder.less_equal(key_positions, @builder.reshape(query_positions, [-1, 1]))
        end

        def hide_unless(visible, scores)
          full_mask = @builder.op(:broadcast_to, visible, @builder.shape(scores))
          @builder.where(full_mask, scores, -Float::INFINITY)
        end

        def scale(tensor)
          return @builder.mul(tensor, @options[:scale]) if @options[:scale]

          features = @builder.cast(@builder.length(@queries, -1), tensor.data_type)
          @builder.div(tensor, @builder.op(:sqrt, features))
        end

        def dropout(tensor)
          return tensor unless @rate

          @builder.mul(tensor, @builder.op(:attention_dropout, tensor, @rate, @seed))
        end

        # Repeats each head of the keys or the values for every query head that shares it.
        def repeat_heads(tensor)
          flat_heads = @builder.reshape(tensor, [head_count(tensor), 1, -1])
          copies = @builder.op(:tile, flat_heads, @builder.op(:stack, 1, group_size, 1))
          batch_and_heads = @builder.op(:strided_slice, @builder.shape(@queries), [0], [-2], [1])
          head_shape = @builder.op(:stack, @builder.length(tensor, -2), @builder.length(tensor, -1))
          @builder.reshape(copies, @builder.op(:concat, 0, batch_and_heads, head_shape))
        end

        # The gradient of {#repeat_heads}: sums over the copies of each head of `tensor`.
        def sum_heads(grad, tensor)
          grouped = @builder.reshape(grad, [head_count(tensor), group_size, -1])
          @builder.reshape_like(@builder.sum(grouped, [1]), tensor)
        end

        # The number of heads in the whole batch.
        def head_count(tensor)
          elements = @builder.size(tensor)
          head_size = @builder.mul(@builder.length(tensor, -2), @builder.length(tensor, -1))
          @builder.floor_div(elements, head_size)
        end

        # How many query heads share one key head.
        def group_size = @builder.floor_div(head_count(@queries), head_count(@keys))
      end
    end
  end
end
