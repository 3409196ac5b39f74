# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Bands, diagonals, norms and contractions, on `TensorStream`.
    module Algebra
      # Zeroes each matrix outside a band around its diagonal. A negative count keeps that whole triangle.
      def matrix_band_part(input, num_lower, num_upper, name:)
        Composite.build(:matrix_band_part, name) do |check|
          matrices = check.ranked(check.tensor(input), 2..)
          shape = _op(:shape, matrices)
          row_numbers = TF.expand_dims(TF.range(shape[-2]), 1)
          column_numbers = TF.range(shape[-1])
          distance_below = row_numbers - column_numbers

          lower = check.integer(num_lower, "num_lower")
          upper = check.integer(num_upper, "num_upper")
          within_lower = (lower < 0) | (distance_below <= lower)
          within_upper = (upper < 0) | (-distance_below <= upper)
          _op(:where, within_lower & within_upper, matrices, TF.zeros_like(matrices))
        end
      end

      # A tensor of twice the rank, with `diagonal` on its diagonal and zeros elsewhere.
      def diag(diagonal, name:)
        Composite.build(:diag, name) do |check|
          input = check.ranked(check.numeric(diagonal), 1..)
          size = TF.size(input)
          shape = _op(:shape, input)
          # In a flattened square matrix, the diagonal is at 0, size + 1, 2 * (size + 1), ...
          positions = TF.expand_dims(TF.range(size) * (size + 1), 1)
          flat = TF.scatter_nd(positions, TF.reshape(input, [-1]), [size * size])
          TF.reshape(flat, TF.concat([shape, shape], 0))
        end
      end

      # The inverse of {#diag}.
      def diag_part(input, name:)
        Composite.build(:diag_part, name) do |check|
          tensor = check.ranked(check.numeric(input), 2..)
          result_rank = (tensor.shape.ndims || 2) / 2
          result_shape = _op(:shape, tensor)[...result_rank]
          size = TF.reduce_prod(result_shape, 0)
          checked = _op(:ensure_shape, tensor, TF.concat([result_shape, result_shape], 0))
          matrix = TF.reshape(checked, [size, size])
          TF.reshape(Algebra.diagonals(matrix), result_shape)
        end
      end

      # The sum of each matrix's diagonal.
      def trace(x, name:)
        Composite.build(:trace, name) do |check|
          matrices = check.ranked(check.numeric(x), 2..)
          TF.reduce_sum(Algebra.diagonals(matrices), -1)
        end
      end

      # A norm of the whole tensor, of the vectors along one axis, or of the matrices along a pair.
      # @param ord ["euclidean", "fro", Numeric] for matrices a number must be 1 or infinity
      def norm(tensor, ord:, axis:, keepdims:, name:)
        Composite.build(:norm, name) do |check|
          HalfPrecision.compute(check.float(tensor)) do |input|
            Norms.build(check, input, ord, axis, keepdims: !!keepdims)
          end
        end
      end

      # Sums the products over some axes of `a` and of `b`.
      # @param axes [Integer, Array] the last so many of `a` and the first of `b`; or the axes of `a` and those of `b`
      def tensordot(a, b, axes, name:)
        Composite.build(:tensordot, name) do |check|
          left = check.numeric(a, "a")
          right = check.numeric(Literals.operand_for(left, b), "b")
          Tensordot.new(check).build(left, right, axes)
        end
      end

      # The diagonal of each matrix, gathered from its flattened elements.
      # @api private
      def self.diagonals(matrices)
        shape = TF._op(:shape, matrices)
        batch_shape = shape[...-2]
        matrix_size = shape[-2] * shape[-1]
        flat = TF.reshape(matrices, TF.concat([batch_shape, [matrix_size]], 0))

        diagonal_length = TF.minimum(shape[-2], shape[-1])
        positions = TF.range(diagonal_length) * (shape[-1] + 1)
        TF.gather(flat, positions, axis: -1)
      end
    end
  end
end
