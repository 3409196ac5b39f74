# frozen_string_literal: true

module TensorStreamRs
  module Training
    # The built-in losses. Each gives a value for every label. The cross-entropies take logits.
    module Losses
      FUNCTIONS = {
        sparse_cross_entropy: ->(labels, logits) { TF.nn.sparse_softmax_cross_entropy_with_logits(labels:, logits:) },
        cross_entropy: ->(labels, logits) { TF.nn.softmax_cross_entropy_with_logits(labels:, logits:) },
        binary_cross_entropy: ->(labels, logits) { TF.nn.weighted_cross_entropy_with_logits(labels, logits, 1.0) },
        mse: ->(labels, outputs) { TF.square(outputs - labels) },
        mae: ->(labels, outputs) { TF.abs(outputs - labels) },
        huber: lambda do |labels, outputs|
          gap = TF.abs(outputs - labels)
          TF.where(gap < 1, gap * gap * 0.5, gap - 0.5)
        end
      }.freeze

      # The last activations that each cross-entropy undoes, as logits are more exact.
      ACTIVATIONS = {
        sparse_cross_entropy: %i[softmax log_softmax],
        cross_entropy: %i[softmax log_softmax],
        binary_cross_entropy: %i[sigmoid]
      }.freeze

      def self.cross_entropy?(loss) = ACTIVATIONS.key?(loss)

      def self.regression?(loss) = loss.is_a?(Symbol) && FUNCTIONS.key?(loss) && !cross_entropy?(loss)
    end
  end
end
