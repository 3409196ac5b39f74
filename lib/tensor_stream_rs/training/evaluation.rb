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
        table = @data.table or return
        @network.checked_program(:test, table, @place)
        # A NaN does no harm in padding, and only a run can tell.
        scores if table.nan?
      end

      def scores
        @data.table&.then { |table| @network.checked_program(:test, table, @place) }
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
        batches.zero? ? Training.refuse(Pass::NO_BATCHES) : tally.scores(@network.team)
      end

      # What tells its data from other data.
      def identity(seed)
        return Run.digest(@data.identity(nil)) unless @data.stream?

        fingerprint = Fingerprint::NONE
        @data.items(seed).each_entry { |item| fingerprint = fingerprint.add(@data.sample(item)) }
        Run.digest(fingerprint.to_a)
      end

      private

      def program(batch)
        @data.stream? ? @network.checked_program(:test, batch.table, "a batch of #{@place}") : @network.program(:test, batch.table)
      end

      # Comparisons with NaN are false, so the metrics of such outputs would look like scores.
      def figures(scoring, batch)
        found = @network.session.run(scoring.figures, feed_dict: scoring.feeds(batch))
        loss = @network.objective.loss(found)
        return found if loss.finite?

        in_data = batch.non_finite_value
        cause = in_data ? "#{@place}#{in_data}#{" of a batch" if @data.stream?}" : "the data is finite, so the net or the loss overflows"
        Training.refuse("#{@place.empty? ? "the " : @place}loss is #{loss}: #{cause}")
      end
    end
  end
end
