# frozen_string_literal: true

module TensorStreamRs
  module Training
    # The ranks that train together.
    class Team
      attr_reader :rank, :size

      def initialize(rank, size)
        @rank, @size = rank, size
        @broadcasts = {}
      end

      def leader? = rank.zero?

      # The first of a batch's rows that is this rank's, and their number.
      def part(rows)
        each, extra = rows / size, rows % size
        [rank * each + [rank, extra].min, (rank < extra) ? each + 1 : each]
      end

      # Every rank's value, in their order.
      def gather(value) = (size == 1) ? [value] : Distributed.all_gather_object(value)

      # Gives the variables the leader's values.
      def synchronize(session, variables)
        shared = variables.reject { |variable| variable.dtype == :string }
        return if size == 1 || shared.empty?

        names = shared.map(&:name)
        shared.fetch(0).graph.as_default { @broadcasts[names] ||= Distributed.broadcast_variables(shared) }
        session.run(@broadcasts.fetch(names))
      end

      SOLO = new(0, 1)
    end
  end
end
