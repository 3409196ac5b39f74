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
        stranger = (options.keys - %i[patience monitor min_delta mode]).first
        Training.refuse("early_stopping has no option #{stranger}") if stranger

        @patience = Training.count(options[:patience], "the patience")
        @min_delta = Float(options.fetch(:min_delta, 0))
        @monitor = options.fetch(:monitor, validated ? :val_loss : :loss).to_sym
        monitored = monitorable(objective, validated)
        Training.refuse("early_stopping cannot monitor #{@monitor}; the scores are #{monitored.keys.join(", ")}") unless monitored.key?(@monitor)

        @sign = SIGNS[options.fetch(:mode) { monitored[@monitor] }] || Training.refuse("early_stopping needs mode: :min or :max for #{@monitor}")
        @best_weights = {}
      end

      # What its best score means. The patience may change between runs.
      def identity = "#{SIGNS.key(@sign)} #{@monitor} by #{@min_delta}"

      def note(network, progress, scores)
        score = scores.fetch(@monitor) * @sign
        Training.refuse("early_stopping monitors #{@monitor}, which is NaN; an AUC needs labels of both classes") if score.nan?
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
        network.weights.each { |path, weight| best_weights[path]&.then { |tensor| weight.replace(tensor) } }
        network.synchronize
      end

      private

      # Each score, with whether it is better low or high.
      def monitorable(objective, validated)
        own = objective.names.to_h { |name| [name, objective.better(name)] }
        validated ? own.merge(own.transform_keys { |name| :"val_#{name}" }) : own
      end
    end
  end
end
