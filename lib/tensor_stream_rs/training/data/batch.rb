# frozen_string_literal: true

module TensorStreamRs
  module Training
    # One batch, as this rank sees it. A rank whose share is empty must still join in the collective ops, so it takes
    # a stand-in row that does not count.
    class Batch
      # @return [Table] this rank's rows
      attr_reader :table

      # @return [Integer] how many rows all ranks have
      attr_reader :total

      # @return [Table] what it was cut from
      attr_reader :source

      # @param numbers [Array<Integer>, Range] the batch's rows in `source`
      def initialize(source, numbers, team)
        @source = source
        @total = numbers.size.to_i
        @rows = @total
        @numbers = (team.size == 1) ? numbers : own_share(numbers, team)
        is_whole_source = @numbers.is_a?(Range) && @rows == source.rows
        @table = is_whole_source ? source : source[@numbers]
      end

      def counts? = @rows.positive?

      # @return [String, nil] where its first NaN or infinity is
      def non_finite_value
        column, row = table.first_non_finite
        "#{column} holds a NaN or an infinity in row #{@numbers.to_a[row]}" if row
      end

      private

      def own_share(numbers, team)
        share = team.share_of(@total)
        @rows = share.size.to_i
        counts? ? numbers.to_a[share].to_a : numbers.first(1)
      end
    end
  end
end
