# frozen_string_literal: true

module TensorStreamRs
  module Training
    # The ranks that train together.
    class Team
      attr_reader :rank, :size

      def initialize(rank, size)
        @rank = rank
        @size = size
      end

      def leader? = rank.zero?

      # Which of a batch's rows are this rank's. If they do not divide evenly, the first ranks get one more.
      def share_of(rows)
        least = rows / size
        extra = rows % size
        first = rank * least + [rank, extra].min
        count = (rank < extra) ? least + 1 : least
        first...(first + count)
      end

      # Every rank's value, in their order.
      def gather(value) = (size == 1) ? [value] : Distributed.all_gather_object(value)

      # Only the leader runs the block. The others wait for it, and get its result through JSON.
      def from_leader
        return yield if size == 1

        Distributed.all_gather_object(leader? ? yield : nil).first
      end

      SOLO = new(0, 1)
    end
  end
end
