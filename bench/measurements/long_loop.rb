# frozen_string_literal: true

require_relative "../harness/measurement"

module Bench
  class LongLoop < Measurement
    row "long_loop", "a scalar loop", sizes: {passes: 5_000_000}

    def measure
      passes = sizes[:passes]
      TensorStreamRs.loop_limit = passes + 1
      short, long = [1000, passes].map { |count| workload("loop", passes: count).then { |loop| loop.build(session, loop.inputs) } }
      few, many = [short, long].map { |run| memory_around { run.call(0) }.last }
      time, = fastest(long, rounds: 3)
      [
        finding("one pass of #{definition.title}, against 50 ns", time / passes, 50e-9, :seconds, goal: 1),
        finding("peak memory over #{passes} passes, against 1000", many, few, :bytes, goal: 1.05)
      ]
    end
  end
end
