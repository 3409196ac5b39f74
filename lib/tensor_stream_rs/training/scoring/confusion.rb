# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Precision, recall and F1, as scikit-learn defines them.
    module Confusion
      # Of one class: how often it was rightly predicted, how often it was true, and how often it was predicted.
      Counts = Struct.new(:hits, :actual, :predicted)

      # Each score is the hits divided by this; F1 is twice that.
      DIVISORS = {
        precision: ->(counts) { counts.predicted },
        recall: ->(counts) { counts.actual },
        f1: ->(counts) { counts.actual + counts.predicted }
      }.freeze

      class << self
        # @param average [Symbol] `:macro` over the classes, `:weighted` by how often each is true, or `:usual`:
        #   that of class 1 if there are two classes, and otherwise the macro average
        def metric(score, average)
          terms = ->(scored) { batch_sums(score, average, scored) }
          finish = ->(sums) { final_score(score, average, sums) }
          Metric.new(terms:, finish:, better: :max)
        end

        private

        def batch_sums(score, average, scored)
          two_classes = scored.outputs.binary? || scored.outputs.classes == 2
          sums = (average == :usual && two_classes) ? of_positives(score, scored) : of_each_class(scored)
          sums.map { |sum| scored.share.of_own_rows(sum) }
        end

        # @param sums [Array<Float>] the two of {of_positives}, or three for each class
        def final_score(score, average, sums)
          return averaged(score, average, sums) unless sums.size == 2

          value(score, sums.fetch(0), sums.fetch(1))
        end

        # The hits and the divisor of class 1.
        def of_positives(score, scored)
          truth = scored.true_classes
          guess = scored.outputs.predicted_classes
          counts = count(scored, truth, guess) { |values| TF.reduce_sum(values) }
          [counts.hits, DIVISORS.fetch(score).call(counts)]
        end

        # The {Counts} as three vectors, each with an element for every class.
        def of_each_class(scored)
          outputs = scored.outputs
          width = outputs.classes
          Training.refuse("an average over classes needs to know how many the outputs have") unless width

          classes = [width, 2].max
          several_labels = outputs.binary? && width > 1
          truth = several_labels ? scored.true_classes : TF.one_hot(scored.true_classes, classes)
          guess = several_labels ? outputs.predicted_classes : TF.one_hot(outputs.predicted_classes, classes)
          count(scored, truth, guess) { |values| TF.reduce_sum(TF.reshape(values, [-1, classes]), 0) }.to_a
        end

        def count(scored, truth, guess)
          actual = TF.cast(truth, :float64)
          predicted = TF.cast(guess, :float64)
          total = ->(values) { yield scored.weighting.apply(values) }
          Counts.new(total.call(actual * predicted), total.call(actual), total.call(predicted))
        end

        def value(score, hits, divisor)
          ratio = Metrics.ratio(hits, divisor)
          (score == :f1) ? 2 * ratio : ratio
        end

        # A class that is neither true nor predicted anywhere is left out.
        def averaged(score, average, sums)
          seen = counts_by_class(sums).reject { |counts| (counts.actual + counts.predicted).zero? }
          weight = ->(counts) { (average == :weighted) ? counts.actual : 1.0 }
          total = seen.sum do |counts|
            divisor = DIVISORS.fetch(score).call(counts)
            weight.call(counts) * value(score, counts.hits, divisor)
          end
          Metrics.ratio(total, seen.sum { |counts| weight.call(counts) })
        end

        def counts_by_class(sums)
          vectors = sums.each_slice(sums.size / 3).to_a
          vectors.transpose.map { |hits, actual, predicted| Counts.new(hits, actual, predicted) }
        end
      end
    end
  end
end
