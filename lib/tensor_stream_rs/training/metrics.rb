# frozen_string_literal: true

module TensorStreamRs
  module Training
    # A metric's `terms` builds two tensors whose sums add up over batches, and `finish` makes its value of those sums.
    Metric = Struct.new(:terms, :finish)

    module Metrics
      RATIO = ->(total, count) { count.zero? ? 0.0 : total / count }
      LOWER_IS_BETTER = %i[loss mae mse rmse].freeze

      def self.mean(finish = RATIO, &values) = Metric.new(->(scored) { values.call(scored).then { |all| [all, TF.size(all)] } }, finish)

      # Of the true positives, and of the cases that the block counts.
      def self.positives(name, &cases)
        terms = lambda do |scored|
          scored.positive_scores(name)
          truth, guess = scored.true_classes, scored.predicted_classes
          [truth * guess, cases.call(truth, guess)]
        end
        Metric.new(terms, (name == :f1) ? ->(total, count) { 2 * RATIO.call(total, count) } : RATIO)
      end

      BUILT_IN = {
        accuracy: mean { |scored| TF.equal(scored.predicted_classes, scored.true_classes) },
        top_5_accuracy: mean { |scored| TF.nn.in_top_k(TF.reshape(scored.scores, [-1, scored.classes]), TF.reshape(scored.true_classes, [-1]), 5) },
        mae: mean { |scored| TF.abs(scored.scores - scored.labels) },
        mse: mean { |scored| TF.square(scored.scores - scored.labels) },
        rmse: mean(->(total, count) { Math.sqrt(RATIO.call(total, count)) }) { |scored| TF.square(scored.scores - scored.labels) },
        precision: positives(:precision) { |_, guess| guess },
        recall: positives(:recall) { |truth, _| truth },
        f1: positives(:f1) { |truth, guess| truth + guess }
      }.freeze

      # A lambda's values are averaged. One value stands for every row of its batch.
      def self.custom(function)
        mean do |scored|
          values = TF.convert_to_tensor(function.call(scored.given_labels, scored.outputs))
          values.shape.ndims.eql?(0) ? TF.fill([scored.rows], values) : values
        end
      end

      # The chance that a positive outranks a negative, with ties as halves; NaN unless there are both.
      def self.auc(scores, labels)
        negatives = positives = wins = 0.0
        scores.each_index.sort_by { |at| scores[at] }.chunk { |at| scores[at] + 0.0 }.each do |_, tied|
          ones = tied.sum { |at| labels[at] }
          wins += ones * (negatives + (tied.size - ones) / 2.0)
          negatives += tied.size - ones
          positives += ones
        end
        wins / (positives * negatives)
      end
    end
  end
end
