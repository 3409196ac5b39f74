# frozen_string_literal: true

module TensorStreamRs
  module Training
    # The built-in metrics. Sample weights make each a weighted mean.
    module Metrics
      class << self
        def ratio(total, count) = count.zero? ? 0.0 : total.fdiv(count)

        # @param sums [Array<Float>] a total and its count
        def average(sums) = ratio(sums.fetch(0), sums.fetch(1))

        def root_average(sums) = Math.sqrt(average(sums))

        # A metric that is the weighted mean of the block's values.
        def mean(better, finish = method(:average), &values)
          terms = lambda do |scored|
            sums = scored.weighting.sums(values.call(scored))
            sums.map { |sum| scored.share.of_own_rows(sum) }
          end
          Metric.new(terms:, finish:, better:)
        end

        # A lambda's values are averaged. One value stands for every row of its batch.
        def custom(name, function)
          terms = lambda do |scored|
            values = scored.call_lambda(function, "the metric #{name}")
            sums = scored.lambda_weighting.sums(values)
            next sums.map { |sum| scored.share.of_all_rows(sum) } unless values.shape.ndims == 0

            sums.map { |sum| scored.share.of_own_rows(sum * TF.cast(scored.rows, :float64)) }
          end
          Metric.new(terms:, finish: method(:average))
        end

        # Classes that tie with the true one share the places that are left, as they would in a random order.
        def in_top(places, scored)
          Training.refuse("top_#{places}_accuracy needs a score for each of many classes") if scored.outputs.binary?
          scores = scored.outputs.tensor
          is_true = TF.equal(TF.expand_dims(scored.true_classes, -1), TF.range(TF.shape(scores)[-1]))
          true_score = TF.reduce_sum(TF.where(is_true, scores, TF.zeros_like(scores)), -1, keepdims: true)
          ahead = TF.reduce_sum(TF.cast(scores > true_score, :float64), -1)
          tied = TF.reduce_sum(TF.cast(TF.equal(scores, true_score), :float64), -1)
          places_left = -ahead + places
          TF.clip_by_value(places_left / TF.maximum(tied, 1), 0, 1)
        end
      end

      BUILT_IN = {
        accuracy: mean(:max) { |scored| TF.equal(scored.outputs.predicted_classes, scored.true_classes) },
        top_5_accuracy: mean(:max) { |scored| in_top(5, scored) },
        mae: mean(:min) { |scored| TF.abs(scored.errors(:mae)) },
        mse: mean(:min) { |scored| TF.square(scored.errors(:mse)) },
        rmse: mean(:min, method(:root_average)) { |scored| TF.square(scored.errors(:rmse)) },
        precision: Confusion.metric(:precision, :usual),
        recall: Confusion.metric(:recall, :usual),
        f1: Confusion.metric(:f1, :usual),
        macro_f1: Confusion.metric(:f1, :macro),
        weighted_f1: Confusion.metric(:f1, :weighted),
        auc: Metric.new(
          terms: ->(scored) { Ranking.rows(scored) }, finish: Ranking.method(:auc), better: :max, ranked: true
        )
      }.freeze

      # Those that do not take the labels for classes.
      OF_ERRORS = %i[mae mse rmse].freeze
    end
  end
end
