# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Shows a fit: a line for each epoch, a bar on a terminal, and curves.
    class Reporter
      BAR = 24
      SECONDS_BETWEEN_BARS = 0.1
      STEPS_BETWEEN_POINTS = 50

      # mpirun gives every rank a terminal, even when its own output goes to a file.
      def initialize(verbose:, tensorboard:)
        @verbose, @folder, @bar = verbose, tensorboard, verbose && $stdout.tty? && Distributed.size == 1
        @drawn_at = @started_at = 0.0
      end

      def start(progress, epochs, steps, resumed)
        @epochs, @steps = epochs, steps
        @board = @folder&.then { |folder| TensorBoard.new(folder, purge_from: (progress.step + 1 if resumed)) }
        $stdout.puts "resuming after step #{progress.step}, with #{progress.history.size} of #{epochs} epochs done" if resumed && @verbose
        @started_at = now
      end

      # @yieldreturn [Float] the step's loss, which is asked for only if it is shown
      def step(progress)
        @board&.scalar("batch_loss", yield, step: progress.step) if (progress.step % STEPS_BETWEEN_POINTS).zero?
        return unless @bar && now - @drawn_at > SECONDS_BETWEEN_BARS

        @drawn_at, done = now, progress.step - progress.epoch_step
        place = @steps ? "[#{("=" * (BAR * done / @steps.to_i)).ljust(BAR)}] #{done}/#{@steps}" : "step #{done}"
        $stdout.print format("\repoch %d/%d %s  loss %.4f\e[K", progress.history.size + 1, @epochs, place, yield)
        $stdout.flush
      end

      def epoch(progress, scores)
        scores.each { |name, value| @board&.scalar(name, value, step: progress.step) }
        clear
        if @verbose
          shown = scores.map { |name, value| format("%s %.4f", name, value) }
          $stdout.puts ["epoch #{progress.history.size}/#{@epochs}", *shown, format("%.1f s", now - @started_at)].join("  ")
        end
        $stdout.flush
        @started_at = now
      end

      def close
        clear
        @board&.close
      end

      private

      def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

      def clear = ($stdout.print "\r\e[K" if @bar)
    end
  end
end
