# frozen_string_literal: true

module TensorStreamRs
  module Training
    # The processes that train together.
    class Team
      def rank = 0

      def size = 1

      def leader? = rank.zero?

      # The first of a batch's rows that is this rank's, and their number.
      def part(rows) = [0, rows]

      # Every rank's value, in their order.
      def gather(value) = [value]

      def summed(pairs) = pairs

      def synchronize(_session, _variables) = nil

      SOLO = new
    end
  end
end
