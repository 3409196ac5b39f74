# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Runs one job at a time in another thread, so that the caller can make the next batch meanwhile.
    class Background
      # @param threaded [Boolean] false runs each job at once, for batches that cost nothing to make
      def self.open(threaded)
        worker = new(threaded)
        yield worker
        worker.wait
      rescue
        # A step that is under way must not be left half done because the next batch was bad.
        worker&.wait
        raise
      ensure
        # An Interrupt skips both waits, so its job is still running here.
        worker&.cancel
      end

      def initialize(threaded)
        # A profile records only its own thread.
        @threaded = threaded && !Profile.current
        @thread = nil
      end

      # Waits for the previous job, and then starts this one.
      def start(&job)
        wait
        return job.call unless @threaded

        @thread = Thread.new do
          Thread.current.report_on_exception = false
          job.call
        end
        # The job needs the GVL until its run has begun.
        Thread.pass
      end

      # Raises what the job raised.
      def wait
        @thread&.join
      ensure
        @thread = nil unless @thread&.alive?
      end

      def cancel
        @thread&.kill&.join if @thread&.alive?
      end
    end
  end
end
