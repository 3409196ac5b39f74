# frozen_string_literal: true

module TensorStreamRs
  module Training
    # A trainer's losses and metrics: one {Head}, or one for each output that has a loss.
    class Objective
      LOSS = Metric.new(finish: Metrics.method(:average), better: :min)

      # @return [Array<Head>]
      attr_reader :heads

      # @return [Hash{Symbol => Metric}] every score that batches add to, in the order of their figures
      attr_reader :tallied

      def initialize(loss, metrics:, loss_weights:, ignore_label:)
        Training.refuse("the Trainer needs a loss") if loss.nil? || loss == {}
        Training.refuse("loss_weights needs a Hash with a loss for each output") if loss_weights && !loss.is_a?(Hash)
        @keys = loss.keys if loss.is_a?(Hash)
        @heads = @keys ? keyed_heads(loss, metrics, loss_weights, ignore_label) : [Head.new(nil, loss:, metrics:, ignore_label:)]
        @tallied = list_scores
      end

      # @return [Array<Symbol>] of the scores, in order
      def names = [:loss] | tallied.keys

      def heads_with_losses = heads.select(&:loss)

      # @return [Symbol, nil] `:min` or `:max`
      def better(name) = tallied.fetch(name, LOSS).better

      # @param totals [Array<Array<Float>>] one for each tallied score
      def scores(totals)
        values = tallied.each_with_index.to_h { |(name, metric), index| [name, metric.finish.call(totals.fetch(index))] }
        {loss: loss(totals)}.merge(values)
      end

      # The heads' mean losses, weighted and summed.
      def loss(totals)
        @loss_places ||= heads_with_losses.to_h { |head| [tallied.keys.index(head.score_name(:loss)), head.weight] }
        @loss_places.sum(0.0) { |index, weight| weight * Metrics.average(totals.fetch(index)) }
      end

      # @param classes [Hash{String => Array}] as {Schema#classes}
      def check_class_names(classes)
        return by_output(classes, "classes") if @keys

        Training.refuse("classes for each output need a Hash with a loss for each output") unless (classes.keys - [""]).empty?
      end

      # @param classes [Hash{String => Array}] as {Schema#classes}
      # @return [Hash{String => Hash{Integer => Numeric}}] each head's, by class number
      def class_weights(given, classes)
        by_head = (@keys && given) ? by_output(given, "class_weights") : {"" => given}.compact
        by_head.to_h do |key, weights|
          next [key, weights.each_with_index.to_h { |weight, number| [number, weight] }] if weights.is_a?(Array)

          Training.refuse("class_weights must be a Hash or an Array, not #{weights.inspect[0, 80]}") unless weights.is_a?(Hash)
          names = classes.fetch(key, []).map(&:to_s)
          [key, weights.transform_keys { |label| label.is_a?(Integer) ? label : names.index(label.to_s) || label }]
        end
      end

      private

      def list_scores
        taken = @keys ? %i[epoch loss] : %i[epoch]
        heads.each_with_object({}) do |head, scores|
          Training.refuse("the scores' names repeat: loss") if head.metrics.key?(:loss)
          own = head.loss ? {loss: LOSS}.merge(head.metrics) : head.metrics
          own.each do |name, metric|
            full_name = head.score_name(name)
            Training.refuse("the scores' names repeat: #{full_name}") if taken.include?(full_name) || scores.key?(full_name)
            scores[full_name] = metric
          end
        end
      end

      def keyed_heads(losses, metrics, loss_weights, ignore_label)
        weights = by_output(loss_weights || {}, "loss_weights")
        ignored = by_output(ignore_label || {}, "ignore_label")
        entries = [metrics].flatten
        unless entries.all?(Hash)
          Training.refuse("with a loss for each output, metrics must be a Hash too, such as {#{@keys.first}: [:accuracy]}")
        end
        overall, own = entries.reduce({}, :merge).partition { |_, entry| entry.respond_to?(:call) }.map(&:to_h)
        own_metrics = by_output(own, "metrics")
        keyed = losses.map do |key, loss|
          Training.refuse("the output #{key.inspect} needs a loss") unless loss
          Head.new(key, loss:, metrics: own_metrics[key.to_s], weight: weights.fetch(key.to_s, 1.0), ignore_label: ignored[key.to_s])
        end
        overall.empty? ? keyed : [*keyed, Head.new(nil, loss: nil, metrics: overall)]
      end

      def by_output(given, role)
        named = given.transform_keys(&:to_s) if given.is_a?(Hash)
        return named if named && (named.keys - @keys.map(&:to_s)).empty?

        Training.refuse("#{role} must be a Hash whose keys are among those of the losses, #{@keys.map(&:inspect).join(", ")}")
      end
    end
  end
end
