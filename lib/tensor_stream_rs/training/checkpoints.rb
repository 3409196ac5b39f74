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
        @files = []
      end

      def due?(step)
        every = @every or return false
        (step % every).zero?
      end

      # Takes the folder.
      # @return [Progress, nil] that of its latest checkpoint
      def open
        text = team.from_leader do
          @folder.lock
          latest = @latest = @folder.latest
          latest && JSON.generate(latest.progress(@network.optimization.accumulate).dump, allow_nan: true)
        end
        text && Progress.parse(JSON.parse(text, symbolize_names: true, allow_nan: true))
      end

      def close = @folder.unlock

      # Begins a run, or checks that the folder's is this one. It changes nothing in the net.
      # @return [String] what names the run
      def identify(run, data, lineage, seed)
        @run = run
        @lineage = lineage
        team.from_leader do
          description = run.description.merge("seed" => seed)
          latest = @latest
          latest ? recognize(latest, description, data) : begin_run(description)
          @id
        end
      end

      # Puts back all that the checkpoint holds.
      def restore(tally, stopping)
        checkpoint = @latest
        changes = team.from_leader { checkpoint ? restore_tensors(checkpoint, tally, stopping) : {} }
        @latest = nil
        Freezing.new(changes["layers"], changes["weights"]).apply(@network.net) if changes["layers"]
        @network.optimization.rate = changes["rate"] if changes["rate"]
      end

      def save(progress, tally, stopping)
        tally.collect(team)
        return unless team.leader?

        marks = @folder.journal.append(tally, progress.epoch_step)
        name = @folder.file_name(progress.step)
        @files = [*@files.reject { |own| own.first == name }, [name, *marks.map { |mark| mark[:file] }]]
        Checkpoint.write(
          @folder.path, record(progress, tally, marks),
          names: @network.workspace.weight_variables.transform_values(&:name), weights: @network.weight_values,
          best_weights: stopping&.best_weights || {}, optimizer_state: @network.workspace.optimizer_state
        )
        prune
      end

      def refuse_differences(found) = refuse("is of another net, data or settings: it differs in #{found.join(", ")}")

      def advice = @files.any? ? "the last good checkpoint stays in #{@folder.path}" : "no checkpoint was saved"

      private

      def team = @network.team

      def begin_run(description)
        @first_description = description
        @start = @lineage.digest
        @id = "run #{Training.digest([description, @start])}"
      end

      def recognize(checkpoint, description, data)
        record = checkpoint.record
        @id = record[:id] || "run #{Training.digest(record.values_at(:seed, :first_step))}"
        @start = record[:start]
        @first_description = record[:descriptions]&.first&.to_h || description
        found = checkpoint.differences(@network, description, data)
        refuse_differences(found) if found.any?
        return if same_start?(checkpoint)

        refuse("began from other weights than the net has now, so resuming it would throw away what the net has been given or has learnt")
      end

      # Resuming loses nothing if the net is as it was when the run began, or has only been trained by this run.
      def same_start?(checkpoint)
        return true if @lineage.all_from?(@id)
        return true if @start ? @start == @lineage.digest : @network.step <= checkpoint.progress.first_step

        [checkpoint.weights(@network), checkpoint.best_weights(@network)].include?(@network.weight_values)
      end

      def refuse(problem)
        Training.refuse("the checkpoint in #{@folder.path} #{problem}. To start afresh, give checkpoints: another folder. " \
          "To go on from its weights on purpose, call restore(#{@folder.path.inspect}) first, and then fit into another folder.")
      end

      # @return [Hash] what the fit's block had changed, which every rank must put back
      def restore_tensors(checkpoint, tally, stopping)
        record = checkpoint.record
        saved = checkpoint.weights(@network)
        @network.weights.each { |path, weight| weight.replace(saved.fetch(path)) }
        @network.workspace.optimizer_state = checkpoint.optimizer_state(@network)
        stopping&.best_weights = checkpoint.best_weights(@network)

        marks = record.fetch(:journal, [])
        rows = @folder.journal.read(marks)
        tally.add(checkpoint.totals(tally).each_with_index.map { |sums, index| rows.fetch(index, sums) })
        @folder.journal.resume(marks)
        @files = record.fetch(:files) { [[File.basename(checkpoint.path)]] }
        {"layers" => record.dig(:frozen, :layers), "weights" => record.dig(:frozen, :weights), "rate" => record[:rate]}
      end

      def record(progress, tally, marks)
        descriptions = [@first_description, @run.description.merge("seed" => progress.seed)].uniq
        progress.dump.merge(
          id: @id, start: @start, descriptions: descriptions.map(&:to_a), schema: @network.schema.dump,
          frozen: Freezing.of(@network.net).to_h, rate: @network.optimization.rate&.to_f,
          totals: tally.totals.each_with_index.map { |sums, index| tally.ranked?(index) ? [] : sums }, journal: marks, files: @files
        )
      end

      def prune
        kept = @files.last(@keep)
        @folder.delete(@files.flatten - kept.flatten)
        @files = kept
      end
    end
  end
end
