# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Scores a net on labelled data.
    class Evaluation
      # @param place [String] what goes before "x" or "y" in an error
      def initialize(network, data, place = "")
        @network = network
        @data = data
        @place = place
      end

      # Raises now for what would stop {#scores} later, as far as data in memory can show it.
      def check
        table = @data.table
        return unless table

        @network.checked_program(:test, table, @place)
        # A NaN does no harm in padding, and only a run can tell.
        scores if table.nan?
      end

      def scores
        table = @data.table
        @network.checked_program(:test, table, @place) if table

        tally = Tally.new(@network.objective)
        batches = 0
        Background.open(@data.stream?) do |worker|
          @data.items(@network.seed).each_entry do |item|
            batch = @data.batch(item)
            worker.wait
            scoring = program(batch).scoring
            worker.start { tally.add(figures(scoring, batch)) }
            batches += 1
          end
        end
        Training.refuse(Pass::NO_BATCHES) if batches.zero?

        tally.scores(@network.team)
      end

      # A digest of its data, for the run's description.
      def identity(seed)
        return Run.digest(@data.identity(nil)) unless @data.stream?

        fingerprint = Fingerprint::NONE
        @data.items(seed).each_entry { |item| fingerprint = fingerprint.add(@data.sample(item)) }
        Run.digest(fingerprint.to_a)
      end

      private

      # Data in memory was checked whole, but a stream's labels are checked batch by batch.
      def program(batch)
        return @network.program(:test, batch.table) unless @data.stream?

        @network.checked_program(:test, batch.table, "a batch of #{@place}")
      end

      # Comparisons with NaN are false, so the metrics of such outputs would look like scores.
      def figures(scoring, batch)
        found = @network.session.run(scoring.figures, feed_dict: scoring.feeds(batch))
        loss = @network.objective.loss(found)
        return found if loss.finite?

        whose = @place.empty? ? "the " : @place
        Training.refuse("#{whose}loss is #{loss}: #{likely_cause(batch)}")
      end

      def likely_cause(batch)
        bad_value = batch.non_finite_value
        return "the data is finite, so the net or the loss overflows" unless bad_value

        @data.stream? ? "#{@place}#{bad_value} of a batch" : "#{@place}#{bad_value}"
      end
    end
  end
end
