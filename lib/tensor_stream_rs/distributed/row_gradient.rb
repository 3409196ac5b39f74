# frozen_string_literal: true

module TensorStreamRs
  module Distributed
    # The gradient of a table that is only gathered from: some rows, and their indices, which may repeat.
    # Working on those costs nothing for the rest of the table.
    # @api private
    class RowGradient
      attr_reader :rows, :indices

      class << self
        # @return [RowGradient, nil] nil unless the gradient is a sum of scattered rows
        def of(gradient, variable)
          terms = scatters(gradient.op) or return
          row_shape = TensorStream.shape(variable)[1..]
          rows = terms.map do |term|
            TensorStream.reshape(term.inputs[0], TensorStream.concat([[TensorStream.size(term.inputs[1])], row_shape], 0))
          end
          indices = terms.map { |term| TensorStream.cast(TensorStream.reshape(term.inputs[1], [-1]), :int64) }
          new(TensorStream.concat(rows, 0), TensorStream.concat(indices, 0))
        end

        # @return [Array<TensorStream::Operation>, nil] the terms of a gradient that is a sum of scattered rows
        def scatters(node)
          return [node] if node.operation == :gather_grad && node.options[:axis].eql?(0)
          return scatters(node.inputs[0]) if node.operation == :identity && node.inputs.size == 1

          node.inputs.map { |term| scatters(term) || (return nil) }.flatten if node.operation == :add_n
        end
      end

      def initialize(rows, indices)
        @rows = rows
        @indices = indices
      end

      def with_rows(new_rows) = RowGradient.new(new_rows, indices)

      # Sums the rows of each index. The shapes stay static, so the places that are left hold zeros for index 0.
      def coalesced
        tf = TensorStream
        order = tf.argsort(indices)
        sorted = tf.gather(indices, order)
        previous = tf.concat([tf.constant([-1], dtype: :int64), sorted], 0)[...-1]
        is_first = tf.cast(tf.not_equal(sorted, previous), :int64)
        places = tf.cumsum(is_first) - 1
        sums = tf._op(:gather_grad, tf.gather(rows, order), places, tf.shape(rows), axis: 0)
        RowGradient.new(sums, tf._op(:gather_grad, sorted * is_first, places, tf.shape(indices), axis: 0))
      end

      # The whole gradient, which an optimizer takes as these rows even if their number is not known while planning.
      def scattered(variable) = TensorStream._op(:gather_grad, rows, indices, TensorStream.shape(variable), axis: 0, listed: true)
    end
  end
end
