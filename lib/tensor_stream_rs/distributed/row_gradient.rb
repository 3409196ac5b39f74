# frozen_string_literal: true

module TensorStreamRs
  module Distributed
    # The gradient of a table that is only gathered from: some rows, and their indices, which may repeat.
    # It is TensorFlow's IndexedSlices: working on it costs nothing for the rest of the table.
    # @api private
    class RowGradient
      attr_reader :rows, :indices

      class << self
        # @return [RowGradient, nil] nil unless the gradient is a sum of scattered rows
        def of(gradient, variable)
          terms = scatters(gradient.op)
          return unless terms

          row_shape = TensorStream.shape(variable)[1..]
          rows = terms.map { |term| listed_rows(term, row_shape) }
          indices = terms.map { |term| listed_indices(term) }
          new(TensorStream.concat(rows, 0), TensorStream.concat(indices, 0))
        end

        # @return [Array<TensorStream::Operation>, nil] the terms of a gradient that is a sum of scattered rows
        def scatters(node)
          case node.operation
          when :gather_grad
            [node] if node.options[:axis].eql?(0)
          when :identity
            scatters(node.inputs[0]) if node.inputs.size == 1
          when :add_n
            terms = node.inputs.map { |input| scatters(input) }
            terms.compact.flatten if terms.all?
          end
        end

        private

        # A gather's indices may have any rank. These two flatten them, and the rows that go with them.
        def listed_rows(scatter, row_shape)
          rows, indices = scatter.inputs
          shape = TensorStream.concat([[TensorStream.size(indices)], row_shape], 0)
          TensorStream.reshape(rows, shape)
        end

        def listed_indices(scatter)
          _rows, indices = scatter.inputs
          TensorStream.cast(TensorStream.reshape(indices, [-1]), :int64)
        end
      end

      def initialize(rows, indices)
        @rows = rows
        @indices = indices
      end

      def with_rows(new_rows) = RowGradient.new(new_rows, indices)

      # Sums the rows of each index. The shapes stay static, so the places that are left hold zeros for index 0.
      def coalesced
        order = TensorStream.argsort(indices)
        sorted = TensorStream.gather(indices, order)
        previous = TensorStream.concat([TensorStream.constant([-1], dtype: :int64), sorted], 0)[...-1]
        is_first = TensorStream.cast(TensorStream.not_equal(sorted, previous), :int64)
        places = TensorStream.cumsum(is_first) - 1
        summed_rows = sum_at(places, TensorStream.gather(rows, order), like: rows)
        distinct_indices = sum_at(places, sorted * is_first, like: indices)
        RowGradient.new(summed_rows, distinct_indices)
      end

      # The whole gradient, which an optimizer takes as these rows even if their number is not known while planning.
      def scattered(variable)
        TensorStream._op(:gather_grad, rows, indices, TensorStream.shape(variable), axis: 0, listed: true)
      end

      private

      # Adds each row of `values` into zeros of the shape of `like`, at its place.
      def sum_at(places, values, like:)
        TensorStream._op(:gather_grad, values, places, TensorStream.shape(like), axis: 0)
      end
    end
  end
end
