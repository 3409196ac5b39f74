# frozen_string_literal: true

module TensorStreamRs
  module Training
    # An {Objective}'s nodes in one {Trace}.
    class Scoring
      # @return [Array<Head::Loss>] one for each head that has a loss
      attr_reader :losses

      # @return [Array<TensorStream::Tensor>] what a batch adds to a {Tally}: a vector for each score
      attr_reader :figures

      # @param class_weights [Hash] as {Objective#class_weights} gives them
      def initialize(objective, trace, team, class_weights: {})
        @objective = objective
        @trace = trace
        @share = Share.new(team)
        @losses = []
        @figures = []
        @rules = {}
        @scored = objective.heads.to_h do |head|
          [head, Scored.new(head, outputs_of(head), targets_of(head), @share)]
        end
        @scored.each { |head, scored| add(head, scored, class_weights[head.key.to_s]) }
        @any_broken = @rules.values.map { |rule| TF.reduce_any(rule.broken) }
      end

      def feeds(batch)
        feeds = @trace.feeds(batch.table)
        @share.feed(feeds, batch)
        feeds
      end

      # Raises for the first label that its loss or a metric cannot take.
      # @param classes [Hash{String => Array}] as {Schema#classes}
      # @param place [String] what goes before "y" in an error
      def check_labels(session, table, classes, place)
        @scored.each { |head, scored| check_classes(head, scored, classes[head.key.to_s]) }
        return if @rules.empty?

        feed_dict = @trace.feeds(table, side: :y)
        broken = session.run(@any_broken, feed_dict:).index(true)
        return unless broken

        head, rule = @rules.to_a.fetch(broken)
        is_broken = session.run(rule.broken, feed_dict:, as: :tensor)
        index = is_broken.reshape(-1).to_a.index(true)
        Training.refuse("#{place}#{describe_label(head, table, index)}, but #{rule.wanted}")
      end

      private

      def add(head, scored, class_weights)
        if head.loss
          loss = head.build_loss(scored, class_weights)
          @losses << loss
          @figures << vector([with_nan_outputs(loss.sum, head, scored), loss.units])
        end
        head.metrics.each_value { |metric| @figures << vector(metric.terms.call(scored)) }
        rule = head.label_rule(scored)
        @rules[head] = rule if rule
      end

      # Joins a score's terms, so that one fetch brings them all.
      def vector(terms)
        flat = terms.map { |term| TF.reshape(TF.cast(term, :float64), [-1]) }
        TF.concat(flat, 0)
      end

      # @param index [Integer] of a label, among all the head's labels laid flat
      def describe_label(head, table, index)
        labels = table.side(:y).transform_keys { |column| column.key.to_s }.fetch(head.key.to_s)
        labels_per_row = labels.size / table.rows
        "#{head.label_name} has the label #{labels.reshape(-1)[index]} in row #{index / labels_per_row}"
      end

      # A lambda may hide a NaN output from the loss, and a comparison would then take it for a class.
      def with_nan_outputs(sum, head, scored)
        return sum if head.loss.is_a?(Symbol) || !head.reads_classes?

        scores = scored.outputs.tensor
        nan_or_zero = TF.reduce_sum(TF.where(TF.is_nan(scores), scores, TF.zeros_like(scores)))
        sum + TF.cast(nan_or_zero, sum.dtype)
      end

      def outputs_of(head)
        outputs = @trace.outputs
        head.key.nil? ? outputs : Trace.output(outputs, head.key)
      end

      def targets_of(head)
        labels = @trace.side(:y)
        weights = @trace.side(:sample_weights)
        present = @trace.side(:present)
        return whole_targets(head, labels, weights, present) if head.key.nil?

        Training.refuse("with a loss for each output, y must be a Hash too") unless labels.is_a?(Hash)
        # A lambda metric of all the outputs may read labels that no loss does.
        check_keys(labels, "y") unless @objective.heads.any? { |other| other.key.nil? }
        check_keys(weights, "sample_weights") if weights.is_a?(Hash)
        own = ->(side) { side.is_a?(Hash) ? Training.lookup(side, head.key) : side }
        Scored::Targets.new(labels[head.key], own.call(weights), own.call(present))
      end

      # The targets of a head that takes all the outputs. What is given for single outputs does not apply to it.
      def whole_targets(head, labels, weights, present)
        if head.loss && [weights, present].any?(Hash)
          Training.refuse("sample_weights for each output, and ragged rows in a Hash of labels, " \
            "need a Hash with a loss for each output")
        end

        weights = nil if weights.is_a?(Hash)
        present = nil if present.is_a?(Hash)
        Scored::Targets.new(labels, weights, present)
      end

      def check_keys(given, role)
        known = @objective.heads.map { |head| head.key.to_s }
        unknown = given.keys.find { |key| !known.include?(key.to_s) }
        Training.refuse("#{role} has #{unknown.inspect}, but there is no loss for that output") if unknown
      end

      def check_classes(head, scored, names)
        return unless names

        if head.loss.is_a?(Symbol) && !(head.loss in :sparse_cross_entropy | :binary_cross_entropy)
          Training.refuse("#{head.label_name} names classes, " \
            "which needs :sparse_cross_entropy or :binary_cross_entropy, not #{head.loss}")
        end

        count = scored.outputs.class_count
        return if count.nil? || count == names.size

        Training.refuse("the net has #{count} classes, but #{head.label_name} has #{names.size}: " \
          "#{names.inspect[0, 200]}; if the data lacks some, give the Trainer classes:")
      end
    end
  end
end
