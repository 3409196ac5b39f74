# frozen_string_literal: true

require_relative "row"
require_relative "memory"
require_relative "stopwatch"
require_relative "units"

module Bench
  # A row that compares two things of our own. `measure` runs in a process of its own, in a temporary folder, and
  # returns an Array of {#finding}s.
  class Measurement < Row
    include Stopwatch
    include Units

    private

    # @param goal [Numeric, nil] the ratio to stay within
    def finding(text, measured, baseline, unit, goal: nil)
      ratio = measured.fdiv(baseline)
      [text, public_send(unit, measured), public_send(unit, baseline), ratio, goal]
    end

    # The best time of one call of each lambda, over rounds that alternate between them.
    def fastest(*contenders, calls: 1, rounds: 7)
      Array.new(rounds) { contenders.map { |step| elapsed { calls.times(&step) } / calls } }.transpose.map(&:min)
    end

    # The resident memory before the block, and the most there was during it.
    def memory_around
      GC.start
      Memory.reset_peak
      before = Memory.resident
      yield
      [before, Memory.peak]
    end

    def workload(name, **changed_sizes) = DEFINITIONS.fetch(name).instantiate(changed_sizes)

    def session = ts.session(:rust_evaluator)
  end
end
