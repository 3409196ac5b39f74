# frozen_string_literal: true

module TensorStreamRs
  module Training
    # What the batches so far add up to. The first two sums are the loss and the rows.
    class Tally
      attr_reader :sums, :scores, :labels

      def initialize(sums = [], scores = [], labels = [])
        @sums, @scores, @labels = sums, scores, labels
      end

      def add(figures)
        figures[0].each_with_index { |term, at| sums[at] = sums.fetch(at, 0.0) + Float(term) }
        scores.concat(figures[1]) && labels.concat(figures[2]) if figures[2]
        self
      end

      def to_a = [sums, scores, labels]

      def over(team) = team.gather(to_a).reduce(Tally.new) { |all, figures| all.add(figures) }
    end
  end
end
