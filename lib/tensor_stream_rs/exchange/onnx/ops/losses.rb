# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # ONNX's losses.
    class Call
      define "NegativeLogLikelihoodLoss" do |scores, labels, weights = nil, ignore_index: nil, reduction: "mean"|
        negative_log_likelihood(scores, labels, weights, ignore_index, reduction)
      end

      define "SoftmaxCrossEntropyLoss" do |logits, labels, weights = nil, ignore_index: nil, reduction: "mean"|
        scores = log_softmax(logits, 1)
        [negative_log_likelihood(scores, labels, weights, ignore_index, reduction), scores]
      end

      def negative_log_likelihood(scores, labels, weights, ignored, reduction)
        counted = ignored ? map(:not_equal, labels.cast(:int64), ignored) : Value.from(true).expand(labels.shape)
        classes = where(counted, labels, 0)
        shares = where(counted, weights ? op(:gather, weights, classes, axis: 0) : Value.from(1, scores.dtype), 0)
        losses = where(counted, -op(:gather_along, scores, classes.unsqueeze([1]), axis: 1).squeeze([1]) * shares, 0)
        reductions = {"none" => -> { losses }, "sum" => -> { losses.reduce(:sum) }, "mean" => -> { losses.reduce(:sum) / shares.reduce(:sum) }}
        choose(:reduction, reduction, reductions).call
      end
    end
  end
end
