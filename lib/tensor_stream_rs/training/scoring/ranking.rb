# frozen_string_literal: true

module TensorStreamRs
  module Training
    # The exact area under the ROC curve. It needs a row for every label: a score, and its weights as a positive and as
    # a negative.
    module Ranking
      WIDTH = 3

      def self.rows(scored)
        scores = scored.outputs.positive_scores(:auc)
        truth = TF.cast(scored.true_classes, :float32)
        weights = [truth, -truth + 1].map { |part| scored.share.of_own_rows(scored.weighting.apply(part)) }
        columns = [TF.cast(scores, :float32), *weights].map { |part| TF.reshape(part, [-1]) }
        [TF.stack(columns, axis: 1)]
      end

      # The chance that a positive outranks a negative, with ties as halves; NaN unless there are both.
      # @param flat [Array<Float>] the rows, one after another
      def self.auc(flat)
        positives = Hash.new(0.0)
        negatives = Hash.new(0.0)
        0.step(flat.size - 1, WIDTH) do |first|
          score = flat.fetch(first) + 0.0 # Adding zero makes one key of 0.0 and -0.0.
          positive = flat.fetch(first + 1)
          negative = flat.fetch(first + 2)
          next if (positive + negative).zero?
          return Float::NAN if score.nan?

          positives[score] += positive
          negatives[score] += negative
        end
        area(positives, negatives)
      end

      # @param positives [Hash{Float => Float}] the weight of the positives at each score; `negatives` likewise
      def self.area(positives, negatives)
        negatives_so_far = 0.0
        wins = 0.0 #: Float
        # Not `sum(0.0)`, whose block Ruby 4.0 calls twice for the first element.
        positives.keys.sort.each do |score|
          negatives_so_far += negatives[score]
          wins += positives[score] * (negatives_so_far - negatives[score] / 2)
        end
        pairs = positives.values.sum(0.0) * negatives_so_far #: Float
        wins / pairs
      end
    end
  end
end
