# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Ends a fit when a score stops improving, and keeps the weights of its best epoch.
    class EarlyStopping
      SIGNS = {min: -1, max: 1}.freeze

      # @return [Hash{String => Tensor}] by path; empty before the first epoch
      attr_accessor :best_weights

      def initialize(given, objective, validated)
        options = given.is_a?(Hash) ? given : {patience: given}
        unknown = (options.keys - %i[patience monitor min_delta mode]).first
        Training.refuse("early_stopping has no option #{unknown}") if unknown

        @patience = Training.count(options[:patience], "the patience")
        @min_delta = Float(options.fetch(:min_delta, 0))
        @monitor = options.fetch(:monitor, validated ? :val_loss : :loss).to_sym
        usual_mode = mode_of_monitor(objective, validated)
        mode = options.fetch(:mode, usual_mode)
        # Scores are multiplied by the sign, so that higher is always better.
        @sign = SIGNS.fetch(mode) { Training.refuse("early_stopping needs mode: :min or :max for #{@monitor}") }
        @best_weights = {}
      end

      # Its part of the run's description. That leaves out the patience, which may change between runs.
      def identity = "#{SIGNS.key(@sign)} #{@monitor} by #{@min_delta}"

      # Takes an epoch's scores, and keeps the weights if they are the best so far.
      def note(network, progress, scores)
        score = scores.fetch(@monitor) * @sign
        if score.nan?
          Training.refuse("early_stopping monitors #{@monitor}, which is NaN; an AUC needs labels of both classes")
        end

        best = progress.best
        if best.nil? || score > best + @min_delta
          progress.best = score
          progress.waited = 0
          @best_weights = network.weight_values
        else
          progress.waited += 1
        end
      end

      def stop?(progress) = progress.waited >= @patience

      def restore(network)
        network.weights.each do |path, weight|
          best = best_weights[path]
          weight.replace(best) if best
        end
        network.synchronize
      end

      private

      # Each score, with whether it is better low or high.
      def monitorable(objective, validated)
        modes = objective.names.to_h { |name| [name, objective.better(name)] }
        return modes unless validated

        modes.merge(modes.transform_keys { |name| :"val_#{name}" })
      end

      def mode_of_monitor(objective, validated)
        modes = monitorable(objective, validated)
        modes.fetch(@monitor) do
          Training.refuse("early_stopping cannot monitor #{@monitor}; the scores are #{modes.keys.join(", ")}")
        end
      end
    end
  end
end
