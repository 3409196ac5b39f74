# frozen_string_literal: true

module TensorStreamRs
  module Training
    # One pass through rows in memory. It is read as a {Pass} is, but without a Fiber, which would slow each step.
    class RowPass
      include Enumerable

      # How many batches have been taken.
      attr_reader :taken

      # @param order [Array<Integer>, nil] the row numbers; nil for all rows in their own order
      def initialize(order, rows, batch_size)
        @order = order
        @rows = rows
        @batch_size = batch_size
        @taken = 0
      end

      def finished? = @taken * @batch_size >= @rows

      # @return [Array<Integer>, Range] the next batch's row numbers
      def peek
        first = @taken * @batch_size
        order = @order
        return order[first, @batch_size].to_a if order

        first...[first + @batch_size, @rows].min
      end

      def take_next
        numbers = peek
        @taken += 1
        numbers
      end

      def each
        yield take_next until finished?
      end

      # It holds nothing that needs releasing.
      def close = nil
    end
  end
end
