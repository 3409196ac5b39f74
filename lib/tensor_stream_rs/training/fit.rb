# frozen_string_literal: true

module TensorStreamRs
  module Training
    # One call of `fit`.
    class Fit
      def initialize(network, data, epochs:, schedule:, class_weights:, validation:, stopping:, checkpoints:, reporter:)
        @network, @data, @epochs, @schedule, @validation = network, data, epochs, schedule, validation
        @stopping, @checkpoints, @reporter, @class_weights = stopping, checkpoints, reporter, class_weights
        @session, @team, @update = network.session, network.team, network.update
        @epoch_steps = data.size&.fdiv(@update.accumulate)&.ceil
        @steps = @epoch_steps&.*(epochs)
      end

      def run(&block)
        @schedule.check(@steps)
        @network.adopt_weights
        resumed = @checkpoints.progress
        @progress, @resumed = resumed || Progress.start(@network.seed, @network.step), !resumed.nil?
        resume_epoch
        until @progress.stopped || @progress.history.size >= @epochs
          train_epoch
          finish_epoch(&block)
        end
        @data.each(@progress.seed).first.then { |batch| prepare(batch) } unless @use
        @stopping&.restore(@session, @progress)
        @progress.history
      ensure
        @reporter.close
      end

      private

      def resume_epoch
        rows = @data.batch_size&.*(@update.accumulate)
        if @progress.step > @progress.epoch_step && @progress.rows_per_step != rows
          Training.refuse("the checkpoint is part way through an epoch of #{@progress.rows_per_step} rows a step, so finish that with the same batch_size")
        end
        @progress.rows_per_step = rows
        @tally = Tally.new
        @tally.add(@progress.tally) if @team.leader?
      end

      # The graph is built from the first batch, which an Enumerable may give only once.
      def prepare(batch)
        @use = @network.training_use(@class_weights)
        @network.check(@data.whole || batch.table, @use, "y")
        @validation&.whole&.then { |table| @network.check(table, :test, "the validation's y") }
        @network.within { @stopping&.prepare(@network.net.variables) }
        @update.sums.each { |sum| sum.load(Tensor.new(shape: sum.shape.to_a, dtype: sum.dtype)) }
        @network.adopt_weights
        @checkpoints.open(@resumed)
        @network.seed, @network.step = @progress.seed, @progress.step
        @team.synchronize(@session, @network.variables)
        @reporter.start(@progress, @epochs, @epoch_steps, @resumed)
      end

      def train_epoch
        done = @progress.step - @progress.epoch_step
        @data.each(@progress.seed * SEED_STRIDE + @progress.epoch_step).each_slice(@update.accumulate).with_index do |batches, number|
          prepare(batches.fetch(0)) unless @use
          next if number < done

          save if number > done && @checkpoints.due?(@progress.step)
          step(batches)
        end
      end

      def step(batches)
        share, loss, rows = 1.fdiv(batches.map(&:total).sum), 0.0, 0
        factor = @schedule.factor(@progress.step - @progress.first_step, @steps)
        batches.each_with_index do |batch, part|
          trace = @data.whole ? (@trace ||= @network.trace(@use, batch.table)) : @network.check(batch.table, @use, "a batch of y")
          ops = @network.ops(trace)
          @network.reseed(@progress.step, part)
          feed_dict = @update.feed(trace.feeds(batch.table), batch.rows.zero? ? 0.0 : share, factor)
          figures = @session.run(*trace.figures, (part == batches.size - 1) ? ops.apply : ops.gather, feed_dict:)
          diverged(batch, figures[0][0]) unless figures[0][0].finite?
          next if batch.rows.zero?

          @tally.add(figures)
          loss += figures[0][0]
          rows += batch.rows
        end
        @network.step = @progress.step += 1
        @reporter.step(@progress, loss / [rows, 1].max)
      end

      def diverged(batch, loss)
        column = batch.table.column_with_nan
        cause = column ? "#{column} holds a NaN or an infinity" : "try a lower learning rate, or clip_norm:"
        Training.refuse("the loss is #{loss} at step #{@progress.step + 1}, in epoch #{@progress.history.size + 1}: #{cause}; #{@checkpoints.advice}")
      end

      def finish_epoch
        scores = @network.objective.scores(@tally.over(@team))
        @team.synchronize(@session, @network.net.variables.reject(&:trainable?))
        @validation&.then { |data| scores.merge!(@network.evaluate(data, "the validation's y").transform_keys { |name| :"val_#{name}" }) }
        @tally, @progress.epoch_step = Tally.new, @progress.step
        @progress.history << {epoch: @progress.history.size + 1}.merge(scores)
        @progress.stopped = @stopping&.note(@session, @progress, scores) || false
        @reporter.epoch(@progress, scores)
        asked = block_given? && :stop.equal?(yield(@progress.history.size, scores))
        @network.adopt_weights
        @progress.stopped |= @team.gather(asked).any?
        save
      end

      def save
        @progress.tally = @tally.over(@team).to_a
        @checkpoints.save(@progress)
      end
    end
  end
end
