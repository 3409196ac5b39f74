# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Classification losses. The classes are along axis 1.
      class Losses < Importer
        include Shared::Statistics

        define "NegativeLogLikelihoodLoss" do |scores, labels, weights = nil, ignore_index: nil, reduction: "mean"|
          negative_log_likelihood(scores, labels, weights, ignore_index, reduction)
        end

        define "SoftmaxCrossEntropyLoss" do |logits, labels, weights = nil, ignore_index: nil, reduction: "mean"|
          scores = log_softmax(logits, 1)
          [negative_log_likelihood(scores, labels, weights, ignore_index, reduction), scores]
        end

        private

        def negative_log_likelihood(scores, labels, class_weights, ignored_label, reduction)
          counted = counted_labels(labels, ignored_label)
          # An ignored label may be outside the classes.
          classes = where(counted, labels, 0)
          weights = class_weights ? op(:gather, class_weights, classes, axis: 0) : Value.from(1, scores.dtype)
          weights = where(counted, weights, 0)
          picked = op(:gather_along, scores, classes.unsqueeze([1]), axis: 1).squeeze([1])
          losses = where(counted, -picked * weights, 0)

          case reduction
          when "none" then losses
          when "sum" then losses.reduce(:sum)
          when "mean" then losses.reduce(:sum) / weights.reduce(:sum)
          else raise Unsupported, "reduction = #{reduction.inspect}"
          end
        end

        def counted_labels(labels, ignored_label)
          return Value.from(true).expand(labels.shape) unless ignored_label

          map(:not_equal, labels.cast(:int64), ignored_label)
        end
      end
    end
  end
end
