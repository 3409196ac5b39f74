# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Takes the steps of one epoch, during which no layer is frozen or thawed. A step that fails changes nothing.
    class Stepper
      # Raised in place of a step whose loss, gradient or learning rate is not finite.
      class NotFinite < StandardError
        # @return [String] what may have caused it
        attr_reader :reason

        def initialize(symptom, reason)
          super(symptom)
          @reason = reason
        end
      end

      # A batch, and the nodes that take it.
      Part = Struct.new(:batch, :program)
      # What one batch of an accumulated step gave. Its dense gradients stay in the graph.
      Gathered = Struct.new(:figures, :sparse_gradients)

      def initialize(network, data, class_weights)
        @network = network
        @use = network.training_use(class_weights)
        @session = network.session
        @descent = network.descent
        @streaming = data.stream?
        @distributed = network.team.size > 1
        @accumulating = network.optimization.accumulate > 1
        # Weights that the forward pass itself changes, such as a batch norm's moving averages.
        @statistics = network.weights.values.reject(&:learned?)
        @program = nil
      end

      # Builds what the batches need, and checks their labels.
      # @return [Array<Part>]
      def prepare(batches)
        parts = batches.map { |batch| Part.new(batch, program_for(batch)) }
        @finish = @network.finish(parts.map { |part| part.program.update.gathering }) if @accumulating
        @network.synchronize_if_grown if @distributed
        parts
      end

      # @param number [Integer] of the step, which seeds its random draws
      # @param factor [Float] of the learning rate
      # @return [Array] each batch's figures
      def take(parts, number, factor)
        saved = @statistics.map(&:value) unless @statistics.empty?
        units = count_units(parts, saved) if @accumulating || @distributed
        figures = @accumulating ? accumulate(parts, number, factor, units) : [step(parts[0], number, factor, units)]
      rescue TensorStream::InvalidArgumentError => error
        raise unless error.message.include?(Descent::NOT_FINITE)

        raise diagnosis(parts, number, factor)
      ensure
        undo(saved) unless figures
      end

      private

      attr_reader :session

      # Data in memory was checked whole, and all its batches have one shape of row.
      def program_for(batch)
        return @network.checked_program(@use, batch.table, "a batch of ") if @streaming

        @program ||= @network.program(@use, batch.table)
      end

      def feeds(part, units)
        feeds = part.program.scoring.feeds(part.batch)
        part.program.update.feed(feeds, units) if units
        feeds
      end

      def step(part, number, factor, units)
        @network.reseed(number, 0)
        feed_dict = @descent.feed(feeds(part, units), factor)
        figures = session.run(*part.program.update.fetches, feed_dict:)
        figures.pop # The last fetch is the op that takes the step.
        figures
      end

      # Adds up the batches' gradients, and then takes one step with their sum.
      def accumulate(parts, number, factor, units)
        gathered = parts.each_with_index.map do |part, index|
          @network.reseed(number, index)
          gather(part, units)
        end
        figures = gathered.map(&:figures)
        raise diagnosis(parts, number, factor) unless figures.all? { |own| @network.objective.loss(own).finite? }

        feed_dict = @network.accumulator.feeds(@finish, gathered.map(&:sparse_gradients))
        session.run(@finish.op, feed_dict: @descent.feed(feed_dict, factor))
        figures
      end

      def gather(part, units)
        gathering = part.program.update.gathering
        sparse = gathering.rows.transform_values { |gradient| [gradient.rows, gradient.indices] }
        fetches = [part.program.scoring.figures, sparse, gathering.sums]
        figures, sparse_gradients = session.run(fetches, feed_dict: feeds(part, units), as: :tensor)
        Gathered.new(figures.map(&:to_a), sparse_gradients)
      end

      # What each loss is averaged over, in all batches and on all ranks.
      def count_units(parts, saved)
        if parts.none? { |part| part.program.update.masked? }
          rows = parts.sum { |part| part.batch.total }
          return @network.objective.heads_with_losses.map { rows }
        end

        # Labels that are masked can only be counted by a forward pass, which must leave no trace.
        own_counts = parts.map { |part| session.run(part.program.update.units, feed_dict: feeds(part, nil)) }
        restore_statistics(saved)
        all_counts = @network.team.gather(own_counts).flatten(1)
        all_counts.transpose.map(&:sum)
      end

      # The forward pass moves averages before any check can stop it.
      def undo(saved)
        restore_statistics(saved)
        @network.accumulator.clear
      end

      def restore_statistics(saved)
        return unless saved

        @statistics.zip(saved) { |weight, value| weight.replace(value) if value }
      end

      def diagnosis(parts, number, factor)
        rate = factor * (@network.optimization.rate || 1)
        return NotFinite.new("the learning rate is #{rate}", "check the optimizer and the schedule") unless rate.finite?

        NotFinite.new(symptom(parts, number), likely_cause(parts))
      end

      def likely_cause(parts)
        bad_value = parts.lazy.filter_map { |part| part.batch.non_finite_value }.first
        advice = "try a lower learning rate, or check the loss for a point with no slope, such as sqrt(0)"
        return advice unless bad_value

        @streaming ? "#{bad_value} of a batch" : bad_value
      end

      # Computing a loss again may need the other ranks, which need not have failed.
      def symptom(parts, number)
        return "the loss or its gradient is not finite" if @network.team.size > 1

        losses = parts.each_with_index.map do |part, index|
          @network.reseed(number, index)
          figures = session.run(part.program.scoring.figures, feed_dict: feeds(part, nil))
          @network.objective.loss(figures)
        end
        losses.sum.finite? ? "the gradient is not finite" : "the loss is #{losses.sum}"
      end
    end
  end
end
