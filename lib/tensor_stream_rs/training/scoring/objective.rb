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
        if loss_weights && !loss.is_a?(Hash)
          Training.refuse("loss_weights needs a Hash with a loss for each output")
        end

        if loss.is_a?(Hash)
          @keys = loss.keys
          @heads = keyed_heads(loss, metrics, loss_weights, ignore_label)
        else
          @heads = [Head.new(nil, loss:, metrics:, ignore_label:)]
        end
        @tallied = list_scores
      end

      # @return [Array<Symbol>] of the scores, in order
      def names = [:loss] | tallied.keys

      def heads_with_losses = heads.select(&:loss)

      # @return [Symbol, nil] `:min` or `:max`
      def better(name) = tallied.fetch(name, LOSS).better

      # @param totals [Array<Array<Float>>] one for each tallied score
      def scores(totals)
        values = tallied.each_with_index.to_h do |(name, metric), index|
          [name, metric.finish.call(totals.fetch(index))]
        end
        {loss: loss(totals)}.merge(values)
      end

      # The heads' mean losses, weighted and summed.
      def loss(totals)
        loss_weights_by_index.sum(0.0) { |index, weight| weight * Metrics.average(totals.fetch(index)) }
      end

      # @param classes [Hash{String => Array}] as {Schema#classes}
      def check_class_names(classes)
        return by_output(classes, "classes") if @keys

        return if classes.keys.all?("")

        Training.refuse("classes for each output need a Hash with a loss for each output")
      end

      # @param classes [Hash{String => Array}] as {Schema#classes}
      # @return [Hash{String => Hash{Integer => Numeric}}] each head's, by class number
      def class_weights(given, classes)
        return {} if given.nil?

        by_head = @keys ? by_output(given, "class_weights") : {"" => given}
        by_head.to_h { |key, weights| [key, by_class_number(weights, classes.fetch(key, []))] }
      end

      private

      def list_scores
        reserved = @keys ? %i[epoch loss] : %i[epoch]
        heads.each_with_object({}) do |head, scores|
          Training.refuse("the scores' names repeat: loss") if head.metrics.key?(:loss)

          own = head.loss ? {loss: LOSS}.merge(head.metrics) : head.metrics
          own.each do |name, metric|
            full_name = head.score_name(name)
            repeats = reserved.include?(full_name) || scores.key?(full_name)
            Training.refuse("the scores' names repeat: #{full_name}") if repeats

            scores[full_name] = metric
          end
        end
      end

      # Each head's weight, by the place of its loss among the tallied scores.
      def loss_weights_by_index
        @loss_weights_by_index ||= begin
          places = tallied.keys.each_with_index.to_h
          heads_with_losses.to_h { |head| [places.fetch(head.score_name(:loss)), head.weight] }
        end
      end

      # A label that names no class is left as it is, for {Head} to refuse.
      def by_class_number(weights, class_names)
        return weights.each_with_index.to_h { |weight, number| [number, weight] } if weights.is_a?(Array)

        unless weights.is_a?(Hash)
          Training.refuse("class_weights must be a Hash or an Array, not #{weights.inspect[0, 80]}")
        end

        names = class_names.map(&:to_s)
        weights.transform_keys do |label|
          next label if label.is_a?(Integer)

          names.index(label.to_s) || label
        end
      end

      # A head for each output, and one more with no loss if some lambda metrics take all the outputs.
      def keyed_heads(losses, metrics, loss_weights, ignore_label)
        weights = by_output(loss_weights || {}, "loss_weights")
        ignored = by_output(ignore_label || {}, "ignore_label")
        overall, of_outputs = merged_metrics(metrics).partition { |_, entry| entry.respond_to?(:call) }
        own_metrics = by_output(of_outputs.to_h, "metrics")

        heads = losses.map do |key, loss|
          Training.refuse("the output #{key.inspect} needs a loss") unless loss

          name = key.to_s
          weight = weights.fetch(name, 1.0)
          Head.new(key, loss:, metrics: own_metrics[name], weight:, ignore_label: ignored[name])
        end
        heads << Head.new(nil, loss: nil, metrics: overall.to_h) unless overall.empty?
        heads
      end

      def merged_metrics(metrics)
        entries = [metrics].flatten
        return entries.reduce({}, :merge) if entries.all?(Hash)

        Training.refuse("with a loss for each output, metrics must be a Hash too, " \
          "such as {#{@keys.first}: [:accuracy]}")
      end

      # Checks a setting that is given for each output, and makes its keys Strings.
      def by_output(given, role)
        named = given.transform_keys(&:to_s) if given.is_a?(Hash)
        return named if named && (named.keys - @keys.map(&:to_s)).empty?

        keys = @keys.map(&:inspect).join(", ")
        Training.refuse("#{role} must be a Hash whose keys are among those of the losses, #{keys}")
      end
    end
  end
end
