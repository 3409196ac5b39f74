# frozen_string_literal: true

module TensorStreamRs
  module Training
    # One call of `fit`.
    class Fit
      # `validation` is an {Evaluation}. All but `epochs`, `class_weights` and `reporter` may be nil.
      Options = Struct.new(:epochs, :steps_per_epoch, :class_weights, :validation, :stopping, :checkpoints, :reporter, keyword_init: true)

      def initialize(network, data, options)
        @network = network
        @data = data
        @options = options
        @epoch_steps = options.steps_per_epoch || data.size&.fdiv(optimization.accumulate)&.ceil
        @steps = @epoch_steps&.*(options.epochs)
        @tally = Tally.new(network.objective)
        @lineage = nil
      end

      def run(&block)
        optimization.schedule.check(@steps)
        prepare
        until finished?
          train_epoch
          finish_epoch(&block)
        end
        stopping&.restore(@network)
        check_weights
        @progress.history
      ensure
        close
      end

      private

      def optimization = @network.optimization

      def checkpoints = @options.checkpoints

      def stopping = @options.stopping

      def reporter = @options.reporter

      def finished?
        epochs = @options.epochs
        @progress.history.size >= epochs || stopping&.stop?(@progress) || @progress.stopped_within.to_i >= epochs
      end

      # All checks come first, so that a refusal leaves the net as it was.
      def prepare
        saved = checkpoints&.open
        @progress = saved || Progress.start(@network.seed, @network.step)
        fingerprints = @data.stream? && !checkpoints.nil?
        @cursor = Cursor.new(@data, @progress.seed, @progress.first_step, optimization.accumulate, fingerprints:)
        item = @cursor.first_item
        sample = @data.sample(item)
        check(sample)
        lineage = Lineage.new(@network)
        @run_id = identify_run(item, sample, lineage)
        checkpoints&.refuse_differences(["the batches"]) unless @cursor.same_batches?(@progress.position)

        @lineage = lineage
        @network.schema.confirm
        checkpoints&.restore(@tally, stopping) if saved
        @network.seed = @progress.seed
        @network.step = @progress.step
        @network.synchronize
        @cursor.seek(@progress.position)
        reporter.start(@progress, @options.epochs, @epoch_steps, !saved.nil?)
      end

      def check(sample)
        @class_weights = @network.objective.class_weights(@options.class_weights, @network.schema.classes)
        program = @network.checked_program(@network.training_use(@class_weights), sample, @data.stream? ? "a batch of " : "")
        program.update.gathering&.then { |gathering| @network.finish([gathering]) }
        @options.validation&.check
      end

      # A trainer that was given no seed takes the checkpoint's.
      def identify_run(item, sample, lineage)
        return unless checkpoints

        settings = @data.identity(item).merge(
          "steps_per_epoch" => @options.steps_per_epoch, "early_stopping" => stopping&.identity,
          "kind of data" => @data.stream? ? "batches" : "rows",
          "validation data" => @options.validation&.identity(@progress.seed) || Run.digest(nil)
        )
        run = Run.new(@network, settings, sample, @class_weights)
        checkpoints.identify(run, @data, lineage, @network.seed_given? ? @network.seed : @progress.seed)
      end

      # The next step's batches are read while this one runs.
      def train_epoch
        stepper = Stepper.new(@network, @data, @class_weights)
        limit = @options.steps_per_epoch
        first = @progress.step - @progress.epoch_step
        Background.open(@data.stream?) do |worker|
          first.step do |number|
            break if limit && number >= limit

            batches = @cursor.next_step(wrap: !limit.nil?)
            position = @cursor.position
            worker.wait
            break if batches.empty?

            save if number > first && checkpoints&.due?(@progress.step)
            parts = stepper.prepare(batches)
            factor = optimization.schedule.factor(@progress.step - @progress.first_step, @steps)
            worker.start { step(stepper, parts, factor, position) }
          end
        end
        @cursor.next_pass unless limit
        @progress.position = @cursor.position
      end

      def step(stepper, parts, factor, position)
        figures = stepper.take(parts, @progress.step, factor)
        figures.each { |own| @tally.add(own) }
        @progress.position = position
        @network.step = @progress.step += 1
        reporter.step(@progress) { figures.sum { |own| @network.objective.loss(own) } / figures.size }
      rescue Stepper::NotFinite => error
        place = "at step #{@progress.step + 1}, in epoch #{@progress.history.size + 1}"
        kept = ["The weights are as they were before that step", checkpoints&.advice].compact.join(", and ")
        raise TensorStream::ValueError, "#{error.message} #{place}: #{error.reason}. #{kept}.", cause: nil
      end

      def finish_epoch
        scores = epoch_scores
        @tally = Tally.new(@network.objective)
        @progress.epoch_step = @progress.step
        stopping&.note(@network, @progress, scores)
        @progress.history << {epoch: @progress.history.size + 1}.merge(scores)
        reporter.epoch(@progress, scores)
        asked = block_given? && :stop.equal?(yield(@progress.history.size, scores))
        @progress.stopped_within = @network.team.gather(asked).any? ? @options.epochs : nil
        save
      end

      def epoch_scores
        scores = @tally.scores(@network.team)
        @network.synchronize_statistics
        validated = @options.validation&.scores || {}
        scores.merge(validated.transform_keys { |name| :"val_#{name}" })
      end

      def save
        return unless checkpoints

        check_weights
        checkpoints.save(@progress, @tally, stopping)
      end

      # An optimizer's own arithmetic can still make a NaN of a finite gradient, as Adam's does with no epsilon.
      def check_weights
        path = @network.workspace.first_nan_weight
        Training.refuse("the optimizer has made #{path} NaN by step #{@progress.step}; check its settings") if path
      end

      def note_lineage(lineage)
        if @progress.step == @progress.first_step
          lineage.note_nothing
        elsif (run_id = @run_id)
          lineage.note_run(run_id)
        else
          lineage.note_fit
        end
      end

      def close
        @lineage&.then { |lineage| note_lineage(lineage) }
        checkpoints&.close
        reporter.close
        @cursor&.close
      end
    end
  end
end
