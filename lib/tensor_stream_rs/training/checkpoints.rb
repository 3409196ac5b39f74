# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Saves a fit, and resumes it if the folder holds the same run. Only the leader has the folder.
    class Checkpoints
      def initialize(folder, network, every:, keep:)
        @folder = Folder.new(folder)
        @network = network
        @every = every && Training.count(every, "checkpoint_every")
        @keep = Training.count(keep, "keep")
        # For each checkpoint of this run, oldest first: its file, and then those of the journal that it needs.
        # A checkpoint's record stores this list, so that a resumed run prunes only its own files.
        @files = []
      end

      def due?(step)
        every = @every
        return false unless every

        (step % every).zero?
      end

      # Locks the folder, and reads its latest checkpoint.
      # @return [Progress, nil] where that had got to
      def open
        json = team.from_leader do
          @folder.lock
          @latest = @folder.latest
          progress = @latest&.progress(@network.optimization.accumulate)
          JSON.generate(progress.dump, allow_nan: true) if progress
        end
        Progress.parse(JSON.parse(json, symbolize_names: true, allow_nan: true)) if json
      end

      def close = @folder.unlock

      # Begins a run, or checks that the folder's is this one. It changes nothing in the net.
      # @return [String] the run's id
      def identify(run, data, lineage, seed)
        @run = run
        @lineage = lineage
        team.from_leader do
          description = run.description.merge("seed" => seed)
          latest = @latest
          latest ? check_same_run(latest, description, data) : begin_run(description)
          @id
        end
      end

      # Puts back all that the checkpoint holds.
      def restore(tally, best_epoch)
        checkpoint = @latest
        changes = team.from_leader { checkpoint ? restore_tensors(checkpoint, tally, best_epoch) : {} }
        @latest = nil
        Freezing.new(changes["layers"], changes["weights"]).apply(@network.net) if changes["layers"]
        @network.optimization.rate = changes["rate"] if changes["rate"]
      end

      def save(progress, tally, best_epoch)
        tally.collect(team)
        return unless team.leader?

        marks = @folder.journal.append(tally, progress.epoch_step)
        note_files(@folder.file_name(progress.step), marks)
        Checkpoint.write(
          @folder.path, record(progress, tally, marks),
          names: @network.workspace.weight_variables.transform_values(&:name),
          weights: @network.weight_values,
          best_weights: best_epoch&.best_weights || {},
          optimizer_state: @network.workspace.optimizer_state
        )
        prune
      end

      def refuse_differences(found)
        refuse("is of another net, data or settings: it differs in #{found.join(", ")}")
      end

      def refuse_fewer_epochs(reached, wanted)
        refuse("has reached epoch #{reached}, so it cannot give the net of epochs: #{wanted}")
      end

      # What to tell the user after a step has failed.
      def advice
        @files.any? ? "the last good checkpoint stays in #{@folder.path}" : "no checkpoint was saved"
      end

      private

      def team = @network.team

      def begin_run(description)
        @first_description = description
        @start = @lineage.digest
        @id = "run #{Training.digest([description, @start])}"
      end

      def check_same_run(checkpoint, description, data)
        record = checkpoint.record
        # A checkpoint of version 0.2.0 has no id, start or descriptions.
        @id = record[:id] || "run #{Training.digest(record.values_at(:seed, :first_step))}"
        @start = record[:start]
        @first_description = record[:descriptions]&.first&.to_h || description
        found = checkpoint.differences(@network, description, data)
        refuse_differences(found) if found.any?
        return if same_start?(checkpoint)

        refuse("began from other weights than the net has now, " \
          "so resuming it would throw away what the net has been given or has learnt " \
          "(an earlier fit that does not repeat exactly needs checkpoints of its own)")
      end

      # Resuming loses nothing if the net is as it was when the run began, or has only been trained by this run.
      def same_start?(checkpoint)
        return true if @lineage.all_from?(@id) || same_origins?(checkpoint)

        saved = [checkpoint.weights(@network), checkpoint.best_weights(@network)]
        saved.include?(@network.weight_values)
      end

      # Version 0.2.0 saved no origins, so its checkpoints can only be asked whether the trainer has stepped since.
      def same_origins?(checkpoint)
        return @start == @lineage.digest if @start

        @network.step <= checkpoint.progress.first_step
      end

      def refuse(problem)
        path = @folder.path
        Training.refuse("the checkpoint in #{path} #{problem}. To start afresh, give checkpoints: another folder. " \
          "To go on from its weights on purpose, call restore(#{path.inspect}) first, " \
          "and then fit into another folder.")
      end

      # @return [Hash] what the fit's block had changed, which every rank must put back
      def restore_tensors(checkpoint, tally, best_epoch)
        saved = checkpoint.weights(@network)
        @network.weights.each { |path, weight| weight.replace(saved.fetch(path)) }
        @network.workspace.optimizer_state = checkpoint.optimizer_state(@network)
        best_epoch&.best_weights = checkpoint.best_weights(@network)
        restore_tally(checkpoint, tally)

        record = checkpoint.record
        @files = record.fetch(:files) { [[File.basename(checkpoint.path)]] }
        frozen = record.fetch(:frozen, {})
        {"layers" => frozen[:layers], "weights" => frozen[:weights], "rate" => record[:rate]}
      end

      # Sums are in the checkpoint itself, and the rows of ranked scores in the journal.
      def restore_tally(checkpoint, tally)
        marks = checkpoint.record.fetch(:journal, [])
        ranked_rows = @folder.journal.read(marks)
        totals = checkpoint.totals(tally).each_with_index.map { |sums, index| ranked_rows.fetch(index, sums) }
        tally.add(totals)
        @folder.journal.resume(marks)
      end

      # The run is described both as it began and as it is now, since a fit's block may have changed it.
      def record(progress, tally, marks)
        descriptions = [@first_description, @run.description.merge("seed" => progress.seed)].uniq
        unranked_totals = tally.totals.each_with_index.map { |sums, index| tally.ranked?(index) ? [] : sums }
        progress.dump.merge(
          id: @id,
          start: @start,
          descriptions: descriptions.map(&:to_a),
          schema: @network.schema.dump,
          inference: @run.inference_digest,
          frozen: Freezing.of(@network.net).to_h,
          rate: @network.optimization.rate&.to_f,
          totals: unranked_totals,
          journal: marks,
          files: @files
        )
      end

      # A step is saved twice if an epoch ends on it. The later save replaces the earlier.
      def note_files(name, marks)
        others = @files.reject { |files| files.first == name }
        journal_files = marks.map { |mark| mark[:file] }
        @files = others + [[name, *journal_files]]
      end

      def prune
        kept = @files.last(@keep)
        @folder.delete(@files.flatten - kept.flatten)
        @files = kept
      end
    end
  end
end
