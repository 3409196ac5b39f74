# frozen_string_literal: true

require_relative "../harness/measurement"

module Bench
  class LongLoop < Measurement
    row "long_loop", "a scalar loop", sizes: {iterations: 5_000_000}

    def measure
      iterations = sizes[:iterations]
      TensorStreamRs.loop_limit = iterations + 1
      short, long = [1000, iterations].map { |count| workload("loop", iterations: count).then { |loop| loop.build(session, loop.inputs) } }
      few, many = [short, long].map { |run| memory_around { run.call(0) }.last }
      time, = fastest(long, rounds: 3)
      [
        finding("one iteration of #{definition.title}, against 50 ns", time / iterations, 50e-9, :seconds, goal: 1),
        finding("peak memory over #{iterations} iterations, against 1000", many, few, :bytes, goal: 1.05)
      ]
    end
  end
end
