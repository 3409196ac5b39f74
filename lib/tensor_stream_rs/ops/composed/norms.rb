# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Builds the vector and matrix norms of `TensorStream.norm`.
    # @api private
    module Norms
      class << self
        def build(check, input, ord, axis, keepdims:)
          check.axes(axis, input)
          if axis.is_a?(Array) && !axis.size.between?(1, 2)
            check.refuse("axis must be one axis or a pair, not #{axis}")
          end

          unless ord.is_a?(Numeric)
            # The Frobenius norm of a matrix is the Euclidean norm of its elements.
            check.choice(ord, "ord", %w[euclidean fro])
            return vector_norm(input, 2.0, axis, keepdims:)
          end

          order = check.positive(ord, "ord")
          return matrix_norm(check, input, order, axis, keepdims:) if axis.is_a?(Array) && axis.size == 2

          vector_norm(input, order, axis, keepdims:)
        end

        private

        def vector_norm(input, order, axis, keepdims:)
          return TF.sqrt(TF.reduce_sum(TF.square(input), axis, keepdims:)) if order == 2

          magnitudes = TF.abs(input)
          return TF.reduce_max(magnitudes, axis, keepdims:) if order.infinite?
          return TF.reduce_sum(magnitudes, axis, keepdims:) if order == 1

          TF.reduce_sum(magnitudes**order, axis, keepdims:)**(1.0 / order)
        end

        # The 1-norm is the largest sum of a column's magnitudes, and the infinity norm that of a row's.
        def matrix_norm(check, input, order, axes, keepdims:)
          unless order == 1 || order.infinite?
            check.refuse("a matrix norm's ord must be euclidean, fro, 1 or infinity, not #{order}")
          end

          summed_axis = (order == 1) ? axes[0] : axes[1]
          sums = TF.reduce_sum(TF.abs(input), summed_axis, keepdims: true)
          TF.reduce_max(sums, axes, keepdims:)
        end
      end
    end
  end
end
