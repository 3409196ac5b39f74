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
          below = TF.expand_dims(TF.range(shape[-2]), 1) - TF.range(shape[-1])
          lower, upper = check.integer(num_lower, "num_lower"), check.integer(num_upper, "num_upper")
          _op(:where, ((lower < 0) | (below <= lower)) & ((upper < 0) | (-below <= upper)), matrices, TF.zeros_like(matrices))
        end
      end

      # A tensor of twice the rank, with `diagonal` on its diagonal and zeros elsewhere.
      def diag(diagonal, name:)
        Composite.build(:diag, name) do |check|
          input = check.ranked(check.numeric(diagonal), 1..)
          size, shape = TF.size(input), _op(:shape, input)
          flat = TF.scatter_nd(TF.expand_dims(TF.range(size) * (size + 1), 1), TF.reshape(input, [-1]), [size * size])
          TF.reshape(flat, TF.concat([shape, shape], 0))
        end
      end

      # The inverse of {#diag}.
      def diag_part(input, name:)
        Composite.build(:diag_part, name) do |check|
          whole = check.ranked(check.numeric(input), 2..)
          half = _op(:shape, whole)[...(whole.shape.ndims || 2) / 2]
          size = TF.reduce_prod(half, 0)
          TF.reshape(Algebra.diagonals(TF.reshape(_op(:ensure_shape, whole, TF.concat([half, half], 0)), [size, size])), half)
        end
      end

      # The sum of each matrix's diagonal.
      def trace(x, name:)
        Composite.build(:trace, name) { |check| TF.reduce_sum(Algebra.diagonals(check.ranked(check.numeric(x), 2..)), -1) }
      end

      # A norm of the whole tensor, of the vectors along one axis, or of the matrices along a pair.
      # @param ord ["euclidean", "fro", Numeric] for matrices a number must be 1 or infinity
      def norm(tensor, ord:, axis:, keepdims:, name:)
        Composite.build(:norm, name) do |check|
          HalfPrecision.compute(check.float(tensor)) do |input|
            check.axes(axis, input)
            keepdims = keepdims ? true : false
            check.refuse("axis must be one axis or a pair, not #{axis}") if axis.is_a?(Array) && !axis.size.between?(1, 2)
            next Algebra.matrix_norm(check, input, check.positive(ord, "ord"), axis, keepdims) if ord.is_a?(Numeric) && (axis in [_, _])

            check.choice(ord, "ord", %w[euclidean fro]) unless ord.is_a?(Numeric)
            Algebra.vector_norm(input, ord.is_a?(Numeric) ? check.positive(ord, "ord") : 2.0, axis, keepdims)
          end
        end
      end

      # Sums the products over some axes of `a` and of `b`.
      # @param axes [Integer, Array] the last so many of `a` and the first of `b`; or the axes of `a` and those of `b`
      def tensordot(a, b, axes, name:)
        Composite.build(:tensordot, name) do |check|
          left = check.numeric(a, "a")
          right = check.numeric(Literals.operand_for(left, b), "b")
          lists = Algebra.contracted(check, axes, left, right)
          (rows, outer), (columns, inner) = Algebra.as_matrix(check, left, lists[0], true), Algebra.as_matrix(check, right, lists[1], false)
          lengths = (outer + inner).empty? ? TF.constant([], dtype: :int32) : outer + inner
          TF.reshape(TF.matmul(rows, columns), lengths)
        end
      end

      # @api private
      def self.diagonals(matrices)
        shape = TF._op(:shape, matrices)
        flat = TF.reshape(matrices, TF.concat([shape[...-2], [shape[-2] * shape[-1]]], 0))
        TF.gather(flat, TF.range(TF.minimum(shape[-2], shape[-1])) * (shape[-1] + 1), axis: -1)
      end

      # @api private
      def self.vector_norm(input, order, axis, keepdims)
        return TF.sqrt(TF.reduce_sum(TF.square(input), axis, keepdims:)) if order == 2
        return TF.reduce_max(TF.abs(input), axis, keepdims:) if order.infinite?
        return TF.reduce_sum(TF.abs(input), axis, keepdims:) if order == 1

        TF.reduce_sum(TF.abs(input)**order, axis, keepdims:)**(1.0 / order)
      end

      # @api private
      def self.matrix_norm(check, input, order, axes, keepdims)
        unless [1.0, Float::INFINITY].include?(order)
          check.refuse("a matrix norm's ord must be euclidean, fro, 1 or infinity, not #{order}")
        end
        TF.reduce_max(TF.reduce_sum(TF.abs(input), axes[(order == 1) ? 0 : 1], keepdims: true), axes, keepdims:)
      end

      # @api private
      def self.contracted(check, axes, left, right)
        axes = [(-axes...0).to_a, (0...axes).to_a] if axes.is_a?(Integer) && axes.between?(0, check.rank(left, "a"))
        unless (axes in [_, _]) && Array(axes[0]).size == Array(axes[1]).size
          check.refuse("axes must be a count, or the axes of a and those of b, not #{axes.inspect}")
        end
        lists = [left, right].zip(axes).map { |side, listed| Array(listed).map { |axis| check.position(axis, side) } }
        lengths = [left, right].zip(lists).map { |side, listed| side.shape.shape&.values_at(*listed) }
        Inference::Dims.agree?(lengths[0], lengths[1]) ? lists : check.refuse("the contracted axes have lengths #{lengths[0]} and #{lengths[1]}")
      end

      # The operand as a matrix, and the lengths of its other axes.
      # @api private
      def self.as_matrix(check, operand, contracted, on_left)
        free = (0...check.rank(operand)).to_a - contracted
        shape = TF._op(:shape, operand)
        groups = on_left ? [free, contracted] : [contracted, free]
        sizes = groups.map { |axes| axes.map { |axis| shape[axis] }.reduce(:*) || 1 }
        [TF.reshape((groups.flatten == groups.flatten.sort) ? operand : TF.transpose(operand, groups.flatten), sizes), free.map { |axis| shape[axis] }]
      end
    end
  end
end
