# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Support vector machines, and the distances that nearest neighbours need. Both subtract large sums that are
      # nearly equal, so they compute in float64.
      class SupportVectors < Importer
        include Shared::Lookups
        include Shared::Scores

        # The least chance that libsvm gives one class against another.
        LEAST_CHANCE = 1e-7

        define "ai.onnx.ml.SVMRegressor" do |x, coefficients:, rho:, n_supports: 0, support_vectors: [],
          kernel_type: "LINEAR", kernel_params: [], one_class: 0, post_transform: "NONE"|

          terms = feature_rows(x).cast(:float64)
          terms = kernel(terms, support_vectors, n_supports, kernel_type, kernel_params) unless n_supports.zero?
          scores = (dot_products(terms, coefficients, 1) + rho.fetch(0)).cast(:float32)
          scores = (decisive(scores) > 0).cast(:float32) * 2 - 1 unless one_class.zero?
          transformed(scores, post_transform)
        end

        define "ai.onnx.ml.SVMClassifier" do |x, coefficients:, rho:, vectors_per_class: [], support_vectors: [],
          kernel_type: "LINEAR", kernel_params: [], prob_a: [], prob_b: [], classlabels_ints: nil,
          classlabels_strings: nil, post_transform: "NONE"|

          labels = one_list("labels", int64: classlabels_ints, string: classlabels_strings)
          rows = feature_rows(x).cast(:float64)
          if vectors_per_class.sum.zero?
            scores = (dot_products(rows, coefficients, labels.size) + rho.fetch(0)).cast(:float32)
            next [best_labels(labels, decisive(scores)), transformed(scores, post_transform)]
          end

          pairs = class_pairs(labels.size, vectors_per_class, rho)
          similarities = kernel(rows, support_vectors, vectors_per_class.sum, kernel_type, kernel_params)
          margins = pair_margins(similarities, coefficients, vectors_per_class, pairs) + rho
          scores = if prob_a.any?
            transformed(class_chances(margins, prob_a, prob_b, pairs), post_transform)
          elsif pairs.one?
            both_classes(margins.cast(:float32), post_transform, chances: post_transform != "NONE")
          else
            transformed(margins.cast(:float32), post_transform)
          end
          [best_labels(labels, votes(decisive(margins), pairs)), scores]
        end

        define "com.microsoft.CDist" do |a, b, metric: "sqeuclidean"|
          takes_root = choose(:metric, metric, "euclidean" => true, "sqeuclidean" => false)
          squares = squared_distances(a.cast(:float64), b.cast(:float64))
          (takes_root ? map(:sqrt, squares) : squares).cast(a.dtype)
        end

        private

        # @return [Value] a column for each support vector
        def kernel(rows, vectors, count, type, parameters)
          raise FormatError, "kernel_params must have 3 numbers" if parameters.size.between?(1, 2)

          gamma = parameters.fetch(0, 0.0)
          offset = parameters.fetch(1, 0.0)
          degree = parameters.fetch(2, 0.0)
          case type
          when "LINEAR" then dot_products(rows, vectors, count)
          when "POLY" then map(:pow, dot_products(rows, vectors, count) * gamma + offset, degree)
          when "SIGMOID" then map(:tanh, dot_products(rows, vectors, count) * gamma + offset)
          when "RBF" then map(:exp, squared_distances(rows, vectors_of(vectors, count, :float64)) * -gamma)
          else raise Unsupported, "kernel_type = #{type.inspect}"
          end
        end

        # A label would not show that its scores are NaN. scikit-learn refuses such features too.
        def decisive(scores)
          asserted(scores, map(:equal, scores, scores), "an SVM has no label for features that are NaN or infinite")
        end

        # Between each row of `a` and each of `b`. Rounding may leave one below zero, and a NaN must stay.
        def squared_distances(a, b)
          a_squares = (a * a).reduce(:sum, [1], keepdims: true)
          b_squares = (b * b).reduce(:sum, [1])
          sums = a_squares + b_squares
          squares = sums - op(:mat_mul, a, b.transpose([1, 0])) * 2
          # An infinite feature is infinitely far away, but would give infinity minus infinity.
          where(sums < Float::INFINITY, where(squares < 0, 0, squares), sums)
        end

        # There is a machine for each pair of classes.
        def class_pairs(classes, vectors_per_class, rho)
          unless classes > 1 && vectors_per_class.size == classes && vectors_per_class.none?(&:negative?)
            raise FormatError, "#{classes} classes cannot have #{vectors_per_class} vectors"
          end
          unless rho.size == classes * (classes - 1) / 2
            raise FormatError, "#{classes} classes cannot have #{rho.size} offsets"
          end

          (0...classes).flat_map { |first| [first].product((first + 1...classes).to_a) }
        end

        # The vectors are listed class by class. Each has a coefficient against every other class.
        # @return [Value] a column for each pair, which is positive where its first class wins
        def pair_margins(similarities, coefficients, vectors_per_class, pairs)
          rivals = vectors_per_class.size - 1
          weights = vectors_of(coefficients, rivals, :float64).transpose([1, 0])
          unless weights.dims&.first == vectors_per_class.sum
            raise FormatError, "#{vectors_per_class.sum} vectors cannot have #{coefficients.size} coefficients"
          end

          limit = 0
          parts = vectors_per_class.map do |count|
            limit += count
            op(:mat_mul, similarities.slice(1, limit - count, limit), weights.slice(0, limit - count, limit))
          end
          sums = concat(parts, 1)
          of_first = sums.take(1, Value.from(pairs.map { |first, second| first * rivals + second - 1 }))
          of_second = sums.take(1, Value.from(pairs.map { |first, second| second * rivals + first }))
          of_first + of_second
        end

        def votes(margins, pairs)
          tournament((margins > 0).cast(:float32), pairs).reduce(:sum, [2])
        end

        # Platt's sigmoid for each pair, and then the chances that agree best with them all.
        def class_chances(margins, slopes, offsets, pairs)
          unless slopes.size == pairs.size && offsets.size == pairs.size
            raise FormatError, "prob_a and prob_b must have #{pairs.size} numbers each"
          end

          wins = map(:sigmoid, -(margins * slopes + offsets)).clamp(LEAST_CHANCE, 1 - LEAST_CHANCE)
          op(:couple_pairs, tournament(wins, pairs)).cast(:float32)
        end

        # @param wins [Value] a column for each pair, with its first class's share of the win
        # @return [Value] for each row, a square of each class's share against each other. Its diagonal is all the same.
        def tournament(wins, pairs)
          classes = pairs.fetch(-1).last + 1
          columns = Array.new(classes) { Array.new(classes, 0) }
          pairs.each_with_index do |(first, second), position|
            columns.fetch(first)[second] = position
            columns.fetch(second)[first] = pairs.size + position
          end
          op(:gather, concat([wins, wins.one_minus], 1), columns, axis: 1)
        end
      end
    end
  end
end
