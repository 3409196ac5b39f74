# frozen_string_literal: true

module TensorStreamRs
  module Training
    # The loss and the metrics of one of a net's outputs, or of all of them if `key` is nil.
    class Head
      # A batch's summed loss, and how many units it is the sum over: labels if some are masked, and otherwise rows.
      Loss = Struct.new(:sum, :units, :masked)
      # Booleans that mark the labels which a head cannot take, and what it wants instead.
      LabelRule = Struct.new(:broken, :wanted)

      attr_reader :key, :loss, :weight, :ignore_label

      # @return [Hash{Symbol => Metric}]
      attr_reader :metrics

      # @param loss [Symbol, #call, nil] nil for a head that only has metrics
      def initialize(key, loss:, metrics:, weight: 1.0, ignore_label: nil)
        @key = key
        @loss = (loss.nil? || loss.respond_to?(:call)) ? loss : built_in_name(loss, Losses::FUNCTIONS.keys, "loss")
        @metrics = parse_metrics(metrics)
        @weight = weight
        @ignore_label = ignore_label
        check_settings
      end

      def label_name = key.nil? ? "y" : "y[#{key.inspect}]"

      # What the history calls one of its scores.
      def score_name(name) = key.nil? ? name : :"#{key}_#{name}"

      # @param class_weights [Hash{Integer => Numeric}, nil]
      # @return [Loss]
      def build_loss(scored, class_weights)
        weighting = scored.weighting
        if class_weights
          weighting = weighting.with_weights("class_weights" => weights_by_class(scored, class_weights))
        end

        given = loss
        raise ArgumentError, "this head has no loss" unless given

        given.is_a?(Symbol) ? built_in_loss(given, scored, weighting) : lambda_loss(given, scored, weighting)
      end

      # @return [LabelRule, nil]
      def label_rule(scored)
        return unless loss.is_a?(Symbol) || reads_classes?

        labels = TF.cast(scored.given_labels, :float64)
        return class_number_rule(labels, scored.outputs.classes) if scored.sparse?
        return probability_rule(labels, loss) if Losses.cross_entropy?(loss)
        return probability_rule(labels, class_metrics.first) if Losses.regression?(loss) && reads_classes?

        LabelRule.new(~TF.is_finite(labels), "labels must be finite")
      end

      def reads_classes? = class_metrics.any?

      private

      # The names of the built-in metrics that take the labels for classes.
      def class_metrics
        built_in = metrics.select { |name, metric| Metrics::BUILT_IN[name].equal?(metric) }
        built_in.keys - Metrics::OF_ERRORS
      end

      # @param given [Object] names of built-in metrics and Hashes of names and lambdas, alone or in an Array
      def parse_metrics(given)
        entries = [given].flatten.compact #: Array[untyped]
        listed = entries.flat_map do |entry|
          entry.is_a?(Hash) ? entry.map { |name, function| custom(name, function) } : [built_in(entry)]
        end
        names = listed.map(&:first)
        Training.refuse("the scores' names repeat: #{names.join(", ")}") unless names.uniq == names

        listed.to_h
      end

      def check_settings
        unless weight.is_a?(Numeric) && weight >= 0
          Training.refuse("a loss's weight must be a number from 0 on, not #{weight.inspect}")
        end
        return if ignore_label.nil?

        Training.refuse("ignore_label must be a number, not #{ignore_label.inspect}") unless ignore_label in Numeric
        Training.refuse("ignore_label needs class numbers, so use :sparse_cross_entropy") if loss == :cross_entropy
      end

      def built_in_name(name, all, role)
        found = all.find { |own| own.name == name.to_s }
        found || Training.refuse("#{name.inspect} is not a #{role}; give a lambda, or one of #{all.join(", ")}")
      end

      def built_in(given)
        name = built_in_name(given, Metrics::BUILT_IN.keys, "metric")
        [name, Metrics::BUILT_IN.fetch(name)]
      end

      def custom(name, function)
        Training.refuse("the metric #{name} must be a lambda") unless function.respond_to?(:call)
        [name.to_sym, Metrics.custom(name, function)]
      end

      def built_in_loss(name, scored, weighting)
        labels = scored.labels
        scores = Losses.cross_entropy?(name) ? scored.outputs.logits : scored.outputs.tensor
        values = Losses::FUNCTIONS.fetch(name).call(labels, scores)
        return mean_over_rows(weighting.apply(values), scored) unless weighting.masked?

        sum = scored.share.of_own_rows(TF.reduce_sum(weighting.apply(values)))
        units = scored.share.of_own_rows(weighting.count(values))
        Loss.new(sum, units, true)
      end

      def lambda_loss(function, scored, own_weighting)
        values = scored.call_lambda(function, "the loss")
        Training.refuse("the loss must give a tensor of floats") unless Training.float?(values.dtype)

        weighting = scored.lambda_weighting(own_weighting)
        # Each rank has the whole batch's mean, and answers for its own rows of it.
        return mean_over_rows(weighting.apply(values), scored) unless weighting.masked?

        sum = scored.share.of_all_rows(TF.reduce_sum(weighting.apply(values)))
        units = scored.share.of_all_rows(weighting.count(values))
        Loss.new(sum, units, true)
      end

      # @param reader [Symbol] the loss or the metric that needs it
      def probability_rule(labels, reader)
        valid = (labels >= 0) & (labels <= 1)
        LabelRule.new(~valid, "#{reader} takes labels from 0 to 1")
      end

      def mean_over_rows(values, scored)
        rows = scored.share.of_own_rows(TF.cast(scored.rows, values.dtype))
        Loss.new(TF.reduce_mean(values) * rows, rows, false)
      end

      def class_number_rule(labels, classes)
        return unless classes

        valid = (labels >= 0) & (labels < classes) & TF.equal(labels, TF.floor(labels))
        LabelRule.new(~valid, "the net has #{classes} classes, so labels run from 0 to #{classes - 1}")
      end

      # The weight of each label's class.
      def weights_by_class(scored, given)
        if Losses.regression?(loss)
          Training.refuse("class_weights needs a cross-entropy, or a loss that gives a value for each label")
        end

        count = scored.outputs.class_count
        Training.refuse("class_weights needs to know the number of classes") unless count

        check_class_weights(given, count)
        weights = Array.new(count) { |label| Float(given.fetch(label, 1)) }
        TF.gather(weights, scored.true_classes)
      end

      def check_class_weights(given, count)
        valid_labels = given.keys.all? { |label| label.is_a?(Integer) && label.between?(0, count - 1) }
        valid_weights = given.values.all? { |weight| weight.is_a?(Numeric) && weight >= 0 }
        return if valid_labels && valid_weights

        Training.refuse("class_weights must give weights to classes from 0 to #{count - 1}, " \
          "not #{given.inspect[0, 80]}")
      end
    end
  end
end
