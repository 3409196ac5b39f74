# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Linear regressions and classifiers. They compute in float32, whatever their input's type.
      class LinearModels < Importer
        include Shared::Lookups
        include Shared::Scores

        define "ai.onnx.ml.LinearRegressor" do |x, coefficients:, intercepts: [], targets: 1, post_transform: "NONE"|
          transformed(linear_scores(x, coefficients, intercepts, targets), post_transform)
        end

        # `multi_class` only tells how it was trained.
        define "ai.onnx.ml.LinearClassifier" do |x, coefficients:, intercepts: [], classlabels_ints: nil,
          classlabels_strings: nil, multi_class: 0, post_transform: "NONE"|

          labels = one_list("labels", int64: classlabels_ints, string: classlabels_strings)
          count = intercepts.empty? ? labels.size : intercepts.size
          scores = linear_scores(x, coefficients, intercepts, count)
          if count == 1 && labels.size == 2
            next [either_label(labels, scores > 0), both_classes(scores, post_transform, chances: true)]
          end
          raise FormatError, "it has #{count} scores for #{labels.size} labels" unless count == labels.size

          [best_labels(labels, scores), transformed(scores, post_transform)]
        end

        private

        def linear_scores(x, coefficients, intercepts, count)
          with_offsets(dot_products(feature_rows(x).cast(:float32), coefficients, count), intercepts, count)
        end
      end
    end
  end
end
