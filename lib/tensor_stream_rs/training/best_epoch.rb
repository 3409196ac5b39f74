# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Keeps the weights of the epoch with the lowest `val_loss`, for the checkpoints of a fit that has no
    # {EarlyStopping} to keep its best ones. It changes nothing in the fit.
    class BestEpoch
      # @return [Hash{String => Tensor}] by path; empty before the first epoch
      attr_accessor :best_weights

      def initialize
        @best_weights = {}
      end

      # As {EarlyStopping#note}, whose scores are negated too, so that higher is better.
      def note(network, progress, scores)
        score = -scores.fetch(:val_loss)
        best = best_so_far(progress)
        return if best && score <= best

        progress.best = score
        @best_weights = network.weight_values
      end

      private

      # A checkpoint of version 0.2.0 may hold the best of another score, from a fit that had early stopping.
      def best_so_far(progress)
        best = progress.best
        best if best && progress.history.any? { |epoch| epoch[:val_loss] == -best }
      end
    end
  end
end
