# frozen_string_literal: true

module TensorStreamRs
  module Ops
    module Matrices
      # The gradients of a `mat_mul` node. With ' for a transpose, those of `a b` are `grad b'` and `a' grad`.
      #
      # If the node transposes an operand, that operand's gradient is transposed too, by (x y)' = y' x'. An operand that
      # was broadcast along a batch gets the sum over that batch.
      # @api private
      class ProductGradients
        def initialize(builder, node, grad)
          @builder = builder
          @grad = grad
          @a, @b = node.inputs
          @transpose_a = node.options[:transpose_a] || false
          @transpose_b = node.options[:transpose_b] || false
        end

        def of_a
          a_grad = if @transpose_a
            @builder.op(:mat_mul, @b, @grad, transpose_a: @transpose_b, transpose_b: true)
          else
            @builder.op(:mat_mul, @grad, @b, transpose_a: false, transpose_b: !@transpose_b)
          end
          single_matrix?(@b) ? a_grad : @builder.unbroadcast(a_grad, @a)
        end

        def of_b
          return product_for_b(@a, @grad) if single_matrix?(@a)
          return of_shared_b if single_matrix?(@b) && !@transpose_a

          @builder.unbroadcast(product_for_b(@a, @grad), @b)
        end

        private

        def single_matrix?(operand) = operand.shape.ndims.eql?(2)

        def product_for_b(a, grad)
          if @transpose_b
            @builder.op(:mat_mul, grad, a, transpose_a: true, transpose_b: @transpose_a)
          else
            @builder.op(:mat_mul, a, grad, transpose_a: !@transpose_a, transpose_b: false)
          end
        end

        # A whole batch shares `b`, as it does a layer's weights. Stacking the batch's rows gives one tall product,
        # which is faster than one product for each matrix and then their sum.
        def of_shared_b
          a_shape = @builder.shape(@a)
          last_axis = @builder.reshape(@builder.sub(@builder.rank(@a), 1), [1])
          leading_lengths = @builder.op(:strided_slice, a_shape, [0], last_axis, [1])
          row_count = @builder.op(:prod, leading_lengths, [0])

          tall_a = @builder.reshape(@a, [row_count, @builder.length(@a, -1)])
          tall_grad = @builder.reshape(@grad, [row_count, @builder.length(@grad, -1)])
          @builder.reshape_like(product_for_b(tall_a, tall_grad), @b)
        end
      end
    end
  end
end
