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

      def initialize(network, data, class_weights)
        @network = network
        @data = data
        @use = network.training_use(class_weights)
        @statistics = network.weights.values.reject(&:learned?)
        @program = nil
      end

      # Builds what the batches need, and checks their labels.
      # @return [Array<Part>]
      def prepare(batches)
        parts = batches.map { |batch| Part.new(batch, program_for(batch)) }
        @finish = @network.finish(parts.map { |part| part.program.update.gathering }) if accumulating?
        @network.synchronize_if_grown
        parts
      end

      # @param number [Integer] of the step, which seeds its random draws
      # @param factor [Float] of the learning rate
      # @return [Array] each batch's figures
      def take(parts, number, factor)
        saved = @statistics.map(&:value)
        taken = false
        units = parts.fetch(0).program.update.needs_units? ? count_units(parts, saved) : []
        figures = accumulating? ? accumulate(parts, number, factor, units) : [step(parts.fetch(0), number, factor, units)]
        taken = true
        figures
      rescue TensorStream::InvalidArgumentError => error
        error.message.include?(Descent::NOT_FINITE) ? raise(diagnosis(parts, number, factor)) : raise
      ensure
        undo(saved) unless taken
      end

      private

      def session = @network.session

      def accumulating? = @network.optimization.accumulate > 1

      # Data in memory was checked whole, and all its batches have one shape of row.
      def program_for(batch)
        return @network.checked_program(@use, batch.table, "a batch of ") if @data.stream?

        @program ||= @network.program(@use, batch.table)
      end

      def feeds(part, units) = part.program.update.feed(part.program.scoring.feeds(part.batch), units)

      def step(part, number, factor, units)
        @network.reseed(number, 0)
        feed_dict = @network.descent.feed(feeds(part, units), factor)
        figures = session.run(*part.program.update.fetches, feed_dict:)
        figures.pop
        figures
      end

      def accumulate(parts, number, factor, units)
        fetched = parts.each_with_index.map do |part, index|
          gathering = part.program.update.gathering
          rows = gathering.rows.transform_values { |gradient| [gradient.rows, gradient.indices] }
          @network.reseed(number, index)
          session.run([part.program.scoring.figures, rows, gathering.sums], feed_dict: feeds(part, units), as: :tensor)
        end
        figures = fetched.map { |vectors, _rows| vectors.map(&:to_a) }
        raise diagnosis(parts, number, factor) unless figures.all? { |own| @network.objective.loss(own).finite? }

        feed_dict = @network.accumulator.feeds(@finish, fetched.map { |_vectors, rows| rows })
        session.run(@finish.op, feed_dict: @network.descent.feed(feed_dict, factor))
        figures
      end

      # What each loss is averaged over, in all batches and on all ranks.
      def count_units(parts, saved)
        if parts.none? { |part| part.program.update.masked? }
          rows = parts.sum { |part| part.batch.total }
          return @network.objective.heads_with_losses.map { rows }
        end

        own = parts.map { |part| session.run(part.program.update.units, feed_dict: part.program.scoring.feeds(part.batch)) }
        restore_statistics(saved)
        @network.team.gather(own).flatten(1).transpose.map(&:sum)
      end

      # The forward pass moves averages before any check can stop it.
      def undo(saved)
        restore_statistics(saved) if saved
        @network.accumulator.clear
      end

      def restore_statistics(saved) = @statistics.zip(saved) { |weight, value| weight.replace(value) if value }

      def diagnosis(parts, number, factor)
        rate = factor * (@network.optimization.rate || 1)
        return NotFinite.new("the learning rate is #{rate}", "check the optimizer and the schedule") unless rate.finite?

        in_data = parts.lazy.filter_map { |part| part.batch.non_finite_value }.first
        in_data = "#{in_data} of a batch" if in_data && @data.stream?
        NotFinite.new(symptom(parts, number), in_data || "try a lower learning rate, or check the loss for a point with no slope, such as sqrt(0)")
      end

      # Computing a loss again may need the other ranks, which need not have failed.
      def symptom(parts, number)
        return "the loss or its gradient is not finite" if @network.team.size > 1

        losses = parts.each_with_index.map do |part, index|
          @network.reseed(number, index)
          @network.objective.loss(session.run(part.program.scoring.figures, feed_dict: part.program.scoring.feeds(part.batch)))
        end
        losses.sum.finite? ? "the gradient is not finite" : "the loss is #{losses.sum}"
      end
    end
  end
end
