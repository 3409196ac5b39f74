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
        @scored = objective.heads.to_h { |head| [head, Scored.new(head, outputs_of(head), targets_of(head), @share)] }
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
        broken = session.run(@any_broken, feed_dict:).index(true) or return
        head, rule = @rules.to_a.fetch(broken)
        labels = table.side(:y).transform_keys { |column| column.key.to_s }.fetch(head.key.to_s)
        index = session.run(rule.broken, feed_dict:, as: :tensor).reshape(-1).to_a.index(true)
        row = index / (labels.size / table.rows)
        Training.refuse("#{place}#{head.label_name} has the label #{labels.reshape(-1)[index]} in row #{row}, but #{rule.wanted}")
      end

      private

      def add(head, scored, class_weights)
        if head.loss
          loss = head.build_loss(scored, class_weights)
          @losses << loss
          @figures << vector([with_nan_outputs(loss.sum, head, scored), loss.units])
        end
        head.metrics.each_value { |metric| @figures << vector(metric.terms.call(scored)) }
        head.label_rule(scored)&.then { |rule| @rules[head] = rule }
      end

      def vector(terms) = TF.concat(terms.map { |term| TF.reshape(TF.cast(term, :float64), [-1]) }, 0)

      # A lambda may hide a NaN output from the loss, and a comparison would then take it for a class.
      def with_nan_outputs(sum, head, scored)
        return sum if head.loss.is_a?(Symbol) || !head.reads_classes?

        scores = scored.outputs.tensor
        sum + TF.cast(TF.reduce_sum(TF.where(TF.is_nan(scores), scores, TF.zeros_like(scores))), sum.dtype)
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
        check_keys(labels, "y")
        check_keys(weights, "sample_weights") if weights.is_a?(Hash)
        own = ->(side) { side.is_a?(Hash) ? Training.lookup(side, head.key) : side }
        Scored::Targets.new(labels[head.key], own.call(weights), own.call(present))
      end

      # A head with no loss is that of the lambda metrics which see all outputs. What is given for each output is not for it.
      def whole_targets(head, labels, weights, present)
        if head.loss && [weights, present].any?(Hash)
          Training.refuse("sample_weights for each output, and ragged rows in a Hash of labels, need a Hash with a loss for each output")
        end
        Scored::Targets.new(labels, (weights unless weights.is_a?(Hash)), (present unless present.is_a?(Hash)))
      end

      def check_keys(given, role)
        return if role == "y" && @objective.heads.any? { |head| head.key.nil? }

        stranger = given.keys.find { |key| @objective.heads.none? { |head| head.key.to_s == key.to_s } }
        Training.refuse("#{role} has #{stranger.inspect}, but there is no loss for that output") if stranger
      end

      def check_classes(head, scored, names)
        return unless names

        if head.loss.is_a?(Symbol) && !(head.loss in :sparse_cross_entropy | :binary_cross_entropy)
          Training.refuse("#{head.label_name} names classes, which needs :sparse_cross_entropy or :binary_cross_entropy, not #{head.loss}")
        end
        count = scored.outputs.binary? ? 2 : scored.outputs.classes
        return if count.nil? || count == names.size

        Training.refuse("the net has #{count} classes, but #{head.label_name} has #{names.size}: #{names.inspect[0, 200]}; " \
          "if the data lacks some, give the Trainer classes:")
      end
    end
  end
end
