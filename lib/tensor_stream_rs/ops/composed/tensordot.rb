# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Builds `TensorStream.tensordot` as one matrix product, [free, contracted] times [contracted, free]. An operand's
    # free axes are those that are not summed over, and they are the axes of the result.
    # @api private
    class Tensordot
      # An operand reshaped to a matrix, and the lengths of its free axes as scalar tensors.
      Flattened = Struct.new(:matrix, :free_lengths)

      def initialize(check)
        @check = check
      end

      def build(a, b, axes)
        given_a_axes, given_b_axes = axis_lists(axes, a)
        a_axes = given_a_axes.map { |axis| @check.position(axis, a) }
        b_axes = given_b_axes.map { |axis| @check.position(axis, b) }
        check_lengths(a.shape.shape&.values_at(*a_axes), b.shape.shape&.values_at(*b_axes))

        left = flatten(a, a_axes, contracted_first: false)
        right = flatten(b, b_axes, contracted_first: true)
        lengths = left.free_lengths + right.free_lengths
        result_shape = lengths.empty? ? TF.constant([], dtype: :int32) : lengths
        TF.reshape(TF.matmul(left.matrix, right.matrix), result_shape)
      end

      private

      # The contracted axes of `a`, and those of `b`.
      def axis_lists(axes, a)
        return [(-axes...0).to_a, (0...axes).to_a] if axes.is_a?(Integer) && axes.between?(0, @check.rank(a, "a"))

        if axes.is_a?(Array) && axes.size == 2
          a_axes = Array(axes[0])
          b_axes = Array(axes[1])
          return [a_axes, b_axes] if a_axes.size == b_axes.size
        end
        @check.refuse("axes must be a count, or the axes of a and those of b, not #{axes.inspect}")
      end

      def check_lengths(a_lengths, b_lengths)
        return if Dims.agree?(a_lengths, b_lengths)

        @check.refuse("the contracted axes have lengths #{a_lengths} and #{b_lengths}")
      end

      def flatten(operand, contracted_axes, contracted_first:)
        free_axes = (0...@check.rank(operand)).to_a - contracted_axes
        groups = contracted_first ? [contracted_axes, free_axes] : [free_axes, contracted_axes]
        shape = TF._op(:shape, operand)
        matrix_shape = groups.map do |axes|
          lengths = axes.map { |axis| shape[axis] }
          lengths.reduce(:*) || 1
        end

        order = groups.flatten
        ordered = (order == order.sort) ? operand : TF.transpose(operand, order)
        matrix = TF.reshape(ordered, matrix_shape)
        Flattened.new(matrix, free_axes.map { |axis| shape[axis] })
      end
    end
  end
end
