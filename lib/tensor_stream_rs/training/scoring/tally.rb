# frozen_string_literal: true

module TensorStreamRs
  module Training
    # What the batches so far add up to.
    class Tally
      # @return [Array<Array<Float>>] for each score: its sums, or all its rows if it is ranked
      attr_reader :totals

      def initialize(objective)
        @objective = objective
        @ranked = objective.tallied.values.map(&:ranked)
        clear
      end

      def ranked?(index) = @ranked.fetch(index) || false

      # @param figures [Array<Array<Float>>] as {#totals}
      def add(figures)
        figures.each_index do |index|
          figure = figures[index]
          total = @totals[index]
          if @ranked[index] || total.empty?
            total.concat(figure)
          else
            figure.each_index { |place| total[place] += figure[place] }
          end
        end
      end

      # Moves the other ranks' totals to the leader, so that each row is sent once.
      def collect(team)
        return if team.size == 1

        sent = totals unless team.leader?
        others = team.gather(sent).compact
        return clear unless team.leader?

        others.each { |figures| add(figures) }
      end

      # The scores over all ranks.
      def scores(team)
        collect(team)
        team.from_leader { @objective.scores(totals) }.transform_keys(&:to_sym)
      end

      private

      def clear
        @totals = @ranked.map { [] }
      end
    end
  end
end
