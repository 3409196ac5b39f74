# frozen_string_literal: true

module TensorStreamRs
  module Training
    # One call of `fit`.
    class Fit
      # `validation` is an {Evaluation}. All but `epochs` and `reporter` may be nil.
      Options = Struct.new(
        :epochs, :steps_per_epoch, :class_weights, :validation, :stopping, :checkpoints, :reporter,
        keyword_init: true
      )

      def initialize(network, data, options)
        @network = network
        @data = data
        @options = options
        @checkpoints = options.checkpoints
        @reporter = options.reporter
        @schedule = optimization.schedule
        @logs_schedule = @schedule.custom? && !@checkpoints.nil?
        # Both are nil for a stream of unknown length.
        @epoch_steps = options.steps_per_epoch || data.size&.fdiv(optimization.accumulate)&.ceil
        @total_steps = @epoch_steps&.*(options.epochs)
        @tally = Tally.new(network.objective)
        @best_epoch = options.stopping || (BestEpoch.new if @checkpoints && options.validation)
        @lineage = nil
      end

      def run(&block)
        @schedule.check(@total_steps)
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

      attr_reader :checkpoints, :reporter

      def stopping = @options.stopping

      def finished?
        return true if @progress.history.size >= @options.epochs
        return true if stopping&.stop?(@progress)

        # A run that its block stopped goes on only if it is asked for more epochs than it was then.
        @progress.stopped_within.to_i >= @options.epochs
      end

      # All checks come first, so that a refusal leaves the net as it was.
      def prepare
        saved = checkpoints&.open
        @progress = saved || Progress.start(@network.seed, @network.step)
        @cursor = open_cursor
        first_item = @cursor.first_item
        sample = @data.sample(first_item)
        check(sample)
        lineage = Lineage.new(@network)
        @run_id = identify_run(first_item, sample, lineage)
        check_steps_taken
        check_epochs_left
        @outline = outline(lineage) unless checkpoints || @network.seed_given?
        find_place(sample, resumed: !saved.nil?) if @options.steps_per_epoch

        @lineage = lineage
        start(resumed: !saved.nil?)
      end

      def open_cursor
        fingerprints = @data.stream? && !checkpoints.nil?
        Cursor.new(@data, @progress.seed, @progress.first_step, optimization.accumulate, fingerprints:)
      end

      # Streams and lambdas can be compared with a checkpoint's only by what they give for the steps that it has taken.
      def check_steps_taken
        checkpoints&.refuse_differences(["the batches"]) unless @cursor.same_batches?(@progress.position)
        checkpoints&.refuse_differences(["the schedule"]) unless @progress.schedule_log.matches?(@schedule)
      end

      def check_epochs_left
        done = @progress.history.size
        begun = (@progress.step > @progress.epoch_step) ? done + 1 : done
        checkpoints&.refuse_fewer_epochs(begun, @options.epochs) if begun > @options.epochs
      end

      # A fit with a seed leaves the same weights each time, so they identify it. One with no seed is known by this.
      def outline(lineage)
        losses = @network.objective.heads_with_losses.map { |head| Run.describe_loss(head) }
        settings = [optimization.identity, losses, @class_weights, @options.epochs, stopping&.identity]
        Training.digest([lineage.digest, @data.outline, settings])
      end

      # Goes on where the trainer's last fit on this data ended, unless a checkpoint says where.
      def find_place(sample, resumed:)
        key = @data.bookmark_key(sample)
        @bookmark_key = key
        earlier = @network.bookmarks[key]
        @progress.position = @data.continued(earlier, @progress.first_step) if earlier && !resumed
      end

      def start(resumed:)
        @network.schema.confirm
        checkpoints&.restore(@tally, @best_epoch) if resumed
        @network.seed = @progress.seed
        @network.step = @progress.step
        @network.synchronize
        @cursor.seek(@progress.position)
        reporter.start(@progress, @options.epochs, @epoch_steps, resumed)
      end

      # Builds the training step, which raises if the net, the loss and the data do not fit together.
      def check(sample)
        @class_weights = @network.objective.class_weights(@options.class_weights, @network.schema.classes)
        use = @network.training_use(@class_weights)
        place = @data.stream? ? "a batch of " : ""
        gathering = @network.checked_program(use, sample, place).update.gathering
        @network.finish([gathering]) if gathering
        @options.validation&.check
      end

      # A trainer that was given no seed takes the checkpoint's.
      def identify_run(item, sample, lineage)
        return unless checkpoints

        settings = @data.identity(item).merge(
          "steps_per_epoch" => @options.steps_per_epoch,
          "early_stopping" => stopping&.identity,
          "kind of data" => @data.stream? ? "batches" : "rows",
          "validation data" => @options.validation&.identity(@progress.seed) || Run.digest(nil)
        )
        run = Run.new(@network, settings, sample, @class_weights)
        seed = @network.seed_given? ? @network.seed : @progress.seed
        checkpoints.identify(run, @data, lineage, seed)
      end

      # An epoch is one pass through the data, unless `steps_per_epoch` says otherwise.
      def train_epoch
        stepper = Stepper.new(@network, @data, @class_weights)
        Background.open(@data.stream?) { |worker| take_steps(stepper, worker) }
        @cursor.next_pass unless @options.steps_per_epoch
        @progress.position = @cursor.position
      end

      # A stream's next batches are read while the worker is still taking the step before.
      def take_steps(stepper, worker)
        limit = @options.steps_per_epoch
        first = @progress.step - @progress.epoch_step # Not zero after resuming within an epoch.
        first.step do |number|
          break if limit && number >= limit

          batches = @cursor.next_step(wrap: !limit.nil?)
          position = @cursor.position if checkpoints
          worker.wait
          break if batches.empty?

          save if number > first && checkpoints&.due?(@progress.step)
          parts = stepper.prepare(batches)
          factor = @schedule.factor(@progress.step - @progress.first_step, @total_steps)
          worker.start { step(stepper, parts, factor, position) }
        end
      end

      # @param position [Position, nil] where a checkpoint of this step would go on in the data
      def step(stepper, parts, factor, position)
        number = @progress.step
        figures = stepper.take(parts, number, factor)
        figures.each { |of_batch| @tally.add(of_batch) }
        @progress.schedule_log.add(number - @progress.first_step, @total_steps, factor) if @logs_schedule
        @progress.position = position if position
        @progress.step = number + 1
        @network.step = number + 1
        reporter.step(@progress) { mean_loss(figures) }
      rescue Stepper::NotFinite => error
        refuse_step(error)
      end

      def mean_loss(figures)
        figures.sum(0.0) { |of_batch| @network.objective.loss(of_batch) } / figures.size
      end

      def refuse_step(error)
        place = "at step #{@progress.step + 1}, in epoch #{@progress.history.size + 1}"
        kept = ["The weights are as they were before that step", checkpoints&.advice].compact.join(", and ")
        raise TensorStream::ValueError, "#{error.message} #{place}: #{error.reason}. #{kept}.", cause: nil
      end

      def finish_epoch
        epoch = @progress.history.size + 1
        scores = epoch_scores
        @tally = Tally.new(@network.objective)
        @progress.epoch_step = @progress.step
        @best_epoch&.note(@network, @progress, scores)
        @progress.history << {epoch:}.merge(scores)
        reporter.epoch(@progress, scores)

        answer = yield(epoch, scores) if block_given?
        any_rank_stops = @network.team.gather(:stop.equal?(answer)).any?
        @progress.stopped_within = any_rank_stops ? @options.epochs : nil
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
        checkpoints.save(@progress, @tally, @best_epoch)
      end

      # An optimizer's own arithmetic can still make a NaN of a finite gradient, as Adam's does with no epsilon.
      def check_weights
        path = @network.workspace.first_nan_weight
        return unless path

        Training.refuse("the optimizer has made #{path} NaN by step #{@progress.step}; check its settings")
      end

      def note_lineage(lineage)
        steps = @progress.step - @progress.first_step
        if steps.zero?
          lineage.note_nothing
        elsif (run_id = @run_id)
          lineage.note_run(run_id, @progress)
        else
          lineage.note_fit(@outline && "#{@outline} of #{steps} steps")
        end
      end

      def close
        lineage = @lineage
        note_lineage(lineage) if lineage
        key = @bookmark_key
        @network.bookmarks[key] = @progress.position if key
        checkpoints&.close
        reporter.close
        @cursor&.close
      end
    end
  end
end
