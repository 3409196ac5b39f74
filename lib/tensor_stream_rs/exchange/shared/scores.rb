# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Shared
      # The steps that classic models share: rows of features in, and scores and labels out.
      module Scores
        # In the order of TreeEnsemble's codes.
        TRANSFORMS = %w[NONE SOFTMAX LOGISTIC SOFTMAX_ZERO PROBIT].freeze
        # SOFTMAX_ZERO takes a score this small for zero.
        NEGLIGIBLE = 1e-7
        # The constant in Winitzki's approximation of the inverse error function, which ONNX defines PROBIT by.
        WINITZKI = 0.147

        private

        # A matrix. A vector is one row.
        def feature_rows(x)
          raise FormatError, "its input is #{x.dtype}" if %i[string boolean].include?(x.dtype)
          return x if x.dims&.size == 2
          raise FormatError, "its input has rank #{x.rank}" if x.dims && x.rank != 1

          x.reshape([-1, x.length(-1)])
        end

        # The products of rows with each of `count` vectors, which are listed one after another.
        def dot_products(rows, numbers, count)
          vectors = vectors_of(numbers, count, rows.dtype)
          width = rows.dims&.last
          if width && width != vectors.dims&.last
            raise FormatError, "it has #{numbers.size / count} weights for each row of #{width} features"
          end

          op(:mat_mul, rows, vectors.transpose([1, 0]))
        end

        def vectors_of(numbers, count, dtype)
          unless count.positive? && numbers.any? && (numbers.size % count).zero?
            raise FormatError, "#{numbers.size} numbers do not make #{count} vectors"
          end

          Value.from(Tensor.new(numbers, dtype:, shape: [count, numbers.size / count]))
        end

        # Adds a number to each of `count` columns, if the model gives any.
        def with_offsets(scores, offsets, count)
          return scores if offsets.empty?
          raise FormatError, "it has #{offsets.size} offsets for #{count} scores" unless offsets.size == count

          scores + offsets
        end

        def transformed(scores, transform)
          case transform
          when "NONE" then scores
          when "LOGISTIC" then map(:sigmoid, scores)
          when "SOFTMAX" then op(:softmax, scores, axis: 1)
          when "SOFTMAX_ZERO" then softmax_of_nonzero(scores)
          when "PROBIT" then probit(scores)
          else raise Unsupported, "post_transform = #{transform.inspect}"
          end
        end

        # The scores of both classes, from a column that has those of the second. Only a sigmoid or a probit applies.
        # @param chances [Boolean] whether the first class has the rest of 1, and not the opposite
        def both_classes(second, transform, chances:)
          pair = second * [-1.0, 1.0]
          pair += [1.0, 0.0] if chances && transform != "LOGISTIC"
          %w[SOFTMAX SOFTMAX_ZERO].include?(transform) ? pair : transformed(pair, transform)
        end

        # The label of each row's highest score, or of the first of those.
        def best_labels(labels, scores)
          op(:gather, labels, op(:index_reduce, scores, [1], kind: :max, keepdims: false), axis: 0)
        end

        # The second label where a column of flags is true, and else the first.
        def either_label(labels, is_second)
          op(:gather, labels, is_second.cast(:int64).squeeze([1]), axis: 0)
        end

        def softmax_of_nonzero(scores)
          op(:softmax, where(map(:abs, scores) > NEGLIGIBLE, scores, -Float::INFINITY), axis: 1)
        end

        def probit(chances)
          centered = chances.cast(:float64) * 2 - 1
          logarithm = map(:log1p, -(centered * centered))
          middle = logarithm * 0.5 + 2 / (Math::PI * WINITZKI)
          square = map(:max, map(:sqrt, middle * middle - logarithm / WINITZKI) - middle, 0)
          (map(:sign, centered) * map(:sqrt, square * 2)).cast(chances.dtype)
        end
      end
    end
  end
end
