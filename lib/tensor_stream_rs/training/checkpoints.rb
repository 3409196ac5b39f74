# frozen_string_literal: true

module TensorStreamRs
  module Training
    # A fit's folder of checkpoints, if it has one. They are a Saver's, in the safetensors format.
    class Checkpoints
      PROGRESS = "trainer/progress"

      def initialize(folder, network, every:, keep:)
        Training.refuse("checkpoint_every needs checkpoints:") if every && folder.nil?
        @folder, @network = folder && File.path(folder), network
        @every, @keep = every && Training.count(every, "checkpoint_every"), Training.count(keep, "keep")
      end

      def due?(step) = @every&.then { |every| (step % every).zero? } || false

      # @return [Progress, nil] that of the latest checkpoint
      def progress
        folder = @folder or return
        text = @network.team.gather((read_progress(folder) if @network.team.leader?)).first
        text && Progress.parse(text)
      end

      # Call it once the graph has all its variables.
      def open(resuming)
        folder = @folder
        return unless folder && @network.team.leader?

        @network.within { @saver = TensorStream::Train::Saver.new(saved_variables, max_to_keep: @keep) }
        earlier = Dir.glob("model-*-.safetensors", base: folder).sort_by { |name| name[/\d+/].to_i }
        @saver.recover_last_checkpoints(earlier.map { |name| File.join(folder, name) })
        @saver.restore(@network.session, @folder, strict: true) if resuming
      rescue TensorStream::ValueError => error
        problem = "the checkpoint in #{@folder} is of another net, optimizer or early_stopping, so use another folder"
        raise error.exception("#{problem}: #{error.message}"), cause: nil
      end

      def save(progress)
        return unless @saver

        holder.load(progress.dump)
        Training.refuse("the weights are not finite after step #{progress.step}; #{advice}") unless @network.session.run(finite)
        @saver.save(@network.session, @folder, progress.step, format: :safetensors, write_meta_graph: false)
      end

      def advice
        (@folder && File.exist?("#{@folder}/model.meta")) ? "the last good checkpoint stays in #{@folder}" : "no checkpoint was saved"
      end

      private

      def saved_variables
        skipped = @network.update.sums.map(&:name)
        @network.variables.reject { |variable| skipped.include?(variable.name) }
      end

      def holder
        @network.variables.find { |variable| variable.name == PROGRESS } ||
          @network.within { TF.variable("", name: PROGRESS, trainable: false) }
      end

      def finite
        @finite ||= @network.within { TF.reduce_all(@network.net.variables.map { |variable| TF.reduce_all(TF.is_finite(variable)) }) }
      end

      # The folder is made now, so that a path that cannot be written fails before the first step.
      def read_progress(folder)
        FileUtils.mkdir_p(folder)
        holder.load("")
        return unless File.exist?(File.join(folder, "model.meta"))

        @network.within { TensorStream::Train::Saver.new([holder]).restore(@network.session, @folder, strict: true) }
        @network.session.run(holder)
      rescue TensorStream::ValueError => error
        raise error.exception("#{@folder} holds a checkpoint that no Trainer saved, so use another folder: #{error.message}"), cause: nil
      end
    end
  end
end
