# frozen_string_literal: true

module Bench
  module Stopwatch
    # The seconds that the block takes.
    def elapsed
      start = now
      yield
      now - start
    end

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  end
end
