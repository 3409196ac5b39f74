# frozen_string_literal: true

module TensorStreamRs
  module Ops
    module Einsum
      # A tensor with a label on each axis.
      # @api private
      class Term
        attr_reader :tensor, :labels

        def initialize(tensor, labels)
          @tensor = tensor
          @labels = labels
        end

        # Takes the diagonal wherever a label occurs twice.
        def diagonals
          first = labels.index { |label| labels.count(label) > 1 } or return self
          pair = [first, labels.rindex(labels[first]) || first]
          others = labels.each_index.to_a - pair
          square = matched(TensorStream.transpose(tensor, pair + others), [length(pair[0])], [length(pair[1])])
          steps = TensorStream.range(0, length(first))
          Term.new(TensorStream.gather_nd(square, TensorStream.stack([steps, steps], axis: 1)), labels.values_at(first, *others)).diagonals
        end

        # Sums over the labels that are not `wanted`.
        def sum_to(wanted)
          axes = positions(labels - wanted)
          axes.empty? ? self : Term.new(TensorStream._op(:sum, tensor, axes, keepdims: false), labels & wanted)
        end

        def arrange(order) = (order == labels) ? self : Term.new(TensorStream.transpose(tensor, positions(order)), order)

        # Multiplies by `other`, summing over the labels that are not `wanted` afterwards.
        def contract(other, wanted) = sum_to(wanted + other.labels).multiply(other.sum_to(wanted + labels), wanted)

        protected

        def multiply(other, wanted)
          batch, inner = (labels & other.labels).partition { |label| wanted.include?(label) }
          rows, columns = labels - other.labels, other.labels - labels
          left, flip_left = matrices(batch, rows, inner)
          right, flip_right = other.matrices(batch, inner, columns)
          # Merged axes could hide lengths that differ.
          left = matched(left, lengths(inner), other.lengths(inner)) if inner.size > 1
          product = TensorStream._op(inner.empty? ? :mul : :mat_mul, left, right, transpose_a: flip_left, transpose_b: flip_right)
          unless rows.one? && columns.one?
            product = reshape(product, Term.new(product, batch).lengths(batch) + lengths(rows) + other.lengths(columns))
          end
          Term.new(product, batch + rows + columns)
        end

        # A batch of matrices, and whether they are transposed, which saves a copy.
        def matrices(batch, rows, columns)
          flipped = rows.any? && columns.any? && labels == batch + columns + rows
          groups = flipped ? [columns, rows] : [rows, columns]
          arranged = arrange(batch + groups.flatten).tensor
          return [arranged, flipped] if groups.all?(&:one?)

          [reshape(arranged, lengths(batch) + groups.map { |group| lengths(group).reduce(:*) || 1 }), flipped]
        end

        def lengths(group) = positions(group).map { |axis| length(axis) }

        private

        def positions(group) = group.map { |label| labels.index(label) }

        def length(axis) = (@shape ||= TensorStream._op(:shape, tensor))[axis]

        def reshape(value, dims) = TensorStream.reshape(value, dims.empty? ? TensorStream.constant([], dtype: :int32) : dims)

        def matched(value, these, those)
          check = TensorStream.assert_equal(these, those, message: "einsum: a letter has two lengths:")
          TensorStream.control_dependencies([check]) { TensorStream.identity(value) }
        end
      end
    end
  end
end
