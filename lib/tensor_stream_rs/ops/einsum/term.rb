# frozen_string_literal: true

module TensorStreamRs
  module Ops
    module Einsum
      # One operand of an einsum: a tensor with a label on each axis. Each method gives a new Term.
      # @api private
      class Term
        # A term reshaped to a batch of matrices. If `transposed`, the product must transpose them.
        Matrices = Struct.new(:tensor, :transposed)

        attr_reader :tensor, :labels

        def initialize(tensor, labels)
          @tensor = tensor
          @labels = labels
        end

        # Takes the diagonal wherever a label occurs twice, as in "ii->i".
        def take_diagonals
          label = labels.find { |candidate| labels.count(candidate) > 1 }
          return self unless label

          first_axis = axis_of(label)
          last_axis = labels.rindex(label) || first_axis
          other_axes = labels.each_index.to_a - [first_axis, last_axis]
          pair_first = TF.transpose(tensor, [first_axis, last_axis, *other_axes])
          square = with_equal_lengths(pair_first, [length(first_axis)], [length(last_axis)])

          positions = TF.range(0, length(first_axis))
          diagonal = TF.gather_nd(square, TF.stack([positions, positions], axis: 1))
          Term.new(diagonal, [label, *other_axes.map { |axis| labels[axis] }]).take_diagonals
        end

        # Sums over the labels that are not `wanted`.
        def sum_to(wanted)
          axes = axes_of(labels - wanted)
          return self if axes.empty?

          Term.new(TF._op(:sum, tensor, axes, keepdims: false), labels & wanted)
        end

        def transpose_to(order)
          return self if order == labels

          Term.new(TF.transpose(tensor, axes_of(order)), order)
        end

        # Multiplies by `other`, summing over the labels that are not `wanted` afterwards.
        def contract(other, wanted)
          # A label that only one side has is summed first, which makes the product smaller.
          left = sum_to(wanted + other.labels)
          right = other.sum_to(wanted + labels)
          left.multiply(right, wanted)
        end

        protected

        # One batched matrix product: [batch, rows, inner] times [batch, inner, columns].
        def multiply(other, wanted)
          shared = labels & other.labels
          batch, inner = shared.partition { |label| wanted.include?(label) }
          rows = labels - shared
          columns = other.labels - shared

          left = as_matrices(batch, rows, inner)
          right = other.as_matrices(batch, inner, columns)
          # Merging several inner axes into one could hide that their lengths differ, as with 2 x 3 and 3 x 2.
          left.tensor = with_equal_lengths(left.tensor, lengths(inner), other.lengths(inner)) if inner.size > 1

          operation = inner.empty? ? :mul : :mat_mul
          transposes = {transpose_a: left.transposed, transpose_b: right.transposed}
          product = TF._op(operation, left.tensor, right.tensor, **transposes)
          unless rows.one? && columns.one?
            batch_lengths = Term.new(product, batch).lengths(batch)
            product = reshape(product, batch_lengths + lengths(rows) + other.lengths(columns))
          end
          Term.new(product, batch + rows + columns)
        end

        # Merges the axes of `rows` into one, and those of `columns`. If the columns already come first, they stay
        # there, since a product transposes without a copy.
        def as_matrices(batch, rows, columns)
          transposed = rows.any? && columns.any? && labels == batch + columns + rows
          groups = transposed ? [columns, rows] : [rows, columns]
          ordered = transpose_to(batch + groups.flatten).tensor
          return Matrices.new(ordered, transposed) if groups.all?(&:one?)

          batch_lengths = lengths(batch)
          merged_lengths = groups.map { |group| lengths(group).reduce(:*) || 1 }
          Matrices.new(reshape(ordered, batch_lengths + merged_lengths), transposed)
        end

        # A scalar tensor with the length of each of these labels' axes.
        def lengths(group) = axes_of(group).map { |axis| length(axis) }

        private

        def axis_of(label) = labels.index(label) || raise(IndexError, "no axis has the label #{label}")

        def axes_of(group) = group.map { |label| axis_of(label) }

        def length(axis)
          shape = (@shape ||= TF._op(:shape, tensor))
          shape[axis]
        end

        def reshape(value, lengths)
          shape = lengths.empty? ? TF.constant([], dtype: :int32) : lengths
          TF.reshape(value, shape)
        end

        # `value`, behind a run-time assertion that two lists of lengths are equal.
        def with_equal_lengths(value, lengths, other_lengths)
          assertion = TF.assert_equal(lengths, other_lengths, message: "einsum: a letter has two lengths:")
          TF.control_dependencies([assertion]) { TF.identity(value) }
        end
      end
    end
  end
end
