# frozen_string_literal: true

module Bench
  module Stopwatch
    # The seconds that the block takes.
    def elapsed
      start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
      yield
      Process.clock_gettime(Process::CLOCK_MONOTONIC) - start
    end
  end
end
