# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Builds the loss and the metrics.
    class Objective
      # @return [Array<Symbol>] of the scores, in order
      attr_reader :names

      def initialize(loss, metrics)
        @loss = loss.respond_to?(:call) ? loss : known(loss, Losses::FUNCTIONS.keys, "loss")
        listed = [metrics].flatten.flat_map do |entry|
          entry.is_a?(Hash) ? entry.map { |name, function| custom(name, function) } : [built_in(entry)]
        end
        @names = [:loss, *listed.map(&:first)]
        Training.refuse("the scores' names repeat: #{names.join(", ")}") if names.uniq != names || names.include?(:epoch)
        @metrics = listed.to_h.compact
      end

      def scored(labels, outputs) = Scored.new(labels, outputs, @loss)

      # The sum, over the rows, of each row's mean loss.
      def loss(scored, class_weights)
        values = @loss.is_a?(Symbol) ? built_in_loss(scored) : TF.convert_to_tensor(@loss.call(scored.given_labels, scored.outputs))
        Training.refuse("the loss must give a tensor of floats") unless values&.dtype&.start_with?("float")
        values *= TF.cast(weights(scored, class_weights, values), values.dtype) if class_weights
        TF.reduce_mean(values) * TF.cast(scored.rows, values.dtype)
      end

      # What a batch adds to a {Tally}: a vector of sums, and for the AUC each label's score and class.
      def figures(scored, loss)
        terms = [loss, scored.rows, *@metrics.each_value.flat_map { |metric| metric.terms.call(scored) }]
        ranked = [scored.positive_scores(:auc), scored.true_classes].map { |part| TF.reshape(part, [-1]) } if names.include?(:auc)
        [TF.stack(terms.map { |term| TF.reduce_sum(TF.cast(term, :float64)) }), *ranked]
      end

      def scores(tally)
        finishes = [Metrics::RATIO, *@metrics.each_value.map(&:finish)]
        values = [:loss, *@metrics.keys].each_with_index.to_h do |name, at|
          [name, finishes[at].call(tally.sums[2 * at], tally.sums[2 * at + 1])]
        end
        names.to_h { |name| [name, values.fetch(name) { Metrics.auc(tally.scores, tally.labels) }] }
      end

      # Which labels the loss cannot take, and what it wants; nil if it takes any.
      def misfits(scored)
        return unless Losses::ACTIVATIONS.key?(@loss)

        labels = TF.cast(scored.given_labels, :float64)
        return [~((labels >= 0) & (labels <= 1)), "#{@loss} takes labels from 0 to 1"] unless scored.sparse?

        count = scored.classes or return
        [~((labels >= 0) & (labels < count) & TF.equal(labels, TF.floor(labels))), "the net has #{count} classes, so labels run from 0 to #{count - 1}"]
      end

      private

      def known(name, all, role)
        all.find { |own| own.name == name.to_s } ||
          Training.refuse("#{name.inspect} is not a #{role}; give a lambda, or one of #{all.join(", ")}")
      end

      def built_in(name) = known(name, [*Metrics::BUILT_IN.keys, :auc], "metric").then { |own| [own, Metrics::BUILT_IN[own]] }

      def custom(name, function)
        function.respond_to?(:call) ? [name.to_sym, Metrics.custom(function)] : Training.refuse("the metric #{name} must be a lambda")
      end

      def built_in_loss(scored)
        Losses::FUNCTIONS.fetch(@loss).call(scored.labels, Losses::ACTIVATIONS.key?(@loss) ? scored.logits : scored.scores)
      end

      def weights(scored, given, values)
        if values.shape.ndims.eql?(0) || (@loss in :mse | :mae | :huber)
          Training.refuse("class_weights needs a cross-entropy, or a loss that gives a value for each label")
        end
        count = scored.binary? ? 2 : scored.classes || Training.refuse("class_weights needs to know the number of classes")
        table = given.is_a?(Array) ? given.each_with_index.to_h { |weight, label| [label, weight] } : given
        valid = table.is_a?(Hash) && table.all? { |label, weight| (label in Integer) && label.between?(0, count - 1) && weight.is_a?(Numeric) && weight >= 0 }
        Training.refuse("class_weights must give weights to classes from 0 to #{count - 1}, not #{given.inspect[0, 80]}") unless valid
        TF.reshape(TF.gather(Array.new(count) { |label| Float(table.fetch(label, 1)) }, scored.true_classes), TF.shape(values))
      end
    end
  end
end
