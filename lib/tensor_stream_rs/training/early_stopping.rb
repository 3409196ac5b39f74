# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Ends a fit when a score stops improving, and keeps the weights of its best epoch.
    class EarlyStopping
      def initialize(given, names, validated)
        options = given.is_a?(Hash) ? given : {patience: given}
        stranger = (options.keys - %i[patience monitor min_delta mode]).first
        Training.refuse("early_stopping has no option #{stranger}") if stranger
        @patience, @min_delta = Training.count(options[:patience], "the patience"), Float(options.fetch(:min_delta, 0))
        @monitor = options.fetch(:monitor, validated ? :val_loss : :loss).to_sym
        scores = names + (validated ? names.map { |name| :"val_#{name}" } : [])
        Training.refuse("early_stopping cannot monitor #{@monitor}; the scores are #{scores.join(", ")}") unless scores.include?(@monitor)
        @sign = {min: -1, max: 1}[options.fetch(:mode) { usual_mode }] || Training.refuse("early_stopping needs mode: :min or :max for #{@monitor}")
      end

      # Gives each variable a copy for its best value, in the default graph. A checkpoint holds those too.
      def prepare(variables)
        @pairs = variables.map do |variable|
          name = "best/#{variable.name}"
          [variable, TF.global_variables.find { |known| known.name == name } || TF.variable(TF.zeros(variable.shape, variable.dtype), name:, trainable: false)]
        end
      end

      # @return [Boolean] whether to stop
      def note(session, progress, scores)
        score, best = scores.fetch(@monitor) * @sign, progress.best
        improved = !score.nan? && (best.nil? || score > best + @min_delta)
        if improved
          progress.best = score
          copy(session, @pairs)
        end
        progress.waited = improved ? 0 : progress.waited + 1
        progress.waited >= @patience
      end

      def restore(session, progress) = progress.best && copy(session, @pairs.map { |weight, best| [best, weight] })

      private

      def copy(session, pairs) = pairs.each { |from, to| to.load(session.run(from, as: :tensor)) }

      def usual_mode
        name = @monitor.name.delete_prefix("val_").to_sym
        return :min if Metrics::LOWER_IS_BETTER.include?(name)

        :max if name == :auc || Metrics::BUILT_IN.key?(name)
      end
    end
  end
end
