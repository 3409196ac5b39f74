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
        @verbose = verbose
        @folder = tensorboard
        @bar = verbose && $stdout.tty? && Distributed.size == 1
        @board = nil
        @drawn_at = 0.0
        @started_at = 0.0
      end

      def start(progress, epochs, steps, resumed)
        @epochs = epochs
        @steps = steps
        purge_from = progress.step + 1 if resumed
        folder = @folder
        @board = TensorBoard.new(folder, purge_from:) if folder
        if resumed && @verbose
          $stdout.puts "resuming after step #{progress.step}, with #{progress.history.size} of #{epochs} epochs done"
        end
        @started_at = now
      end

      # @yieldreturn [Float] the step's loss, which is asked for only if it is shown
      def step(progress)
        board = @board
        board.scalar("batch_loss", yield, step: progress.step) if board && progress.step % STEPS_BETWEEN_POINTS == 0
        draw_bar(progress, yield) if @bar && now - @drawn_at > SECONDS_BETWEEN_BARS
      end

      def epoch(progress, scores)
        scores.each { |name, value| @board&.scalar(name, value, step: progress.step) }
        clear
        if @verbose
          title = "epoch #{progress.history.size}/#{@epochs}"
          shown = scores.map { |name, value| format("%s %.4f", name, value) }
          duration = format("%.1f s", now - @started_at)
          $stdout.puts [title, *shown, duration].join("  ")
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

      def clear
        $stdout.print "\r\e[K" if @bar
      end

      def draw_bar(progress, loss)
        @drawn_at = now
        epoch = progress.history.size + 1
        done = progress.step - progress.epoch_step
        $stdout.print format("\repoch %d/%d %s  loss %.4f\e[K", epoch, @epochs, bar(done), loss)
        $stdout.flush
      end

      def bar(done)
        steps = @steps
        return "step #{done}" unless steps

        filled = "=" * (BAR * done / steps)
        "[#{filled.ljust(BAR)}] #{done}/#{steps}"
      end
    end
  end
end
