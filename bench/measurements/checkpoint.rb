# frozen_string_literal: true

require_relative "../harness/measurement"

module Bench
  class Checkpoint < Measurement
    row "checkpoint", "saving a 100,000x50 table as safetensors, against 0.2 s"

    def measure
      ts.variable(uniform([100_000, 50]), name: "table")
      saver = TensorStream::Train::Saver.new
      runner = session
      runner.run(ts.global_variables_initializer)
      time, = fastest(->(_) { saver.save(runner, "checkpoint", format: :safetensors) }, rounds: 3)
      [finding(title, time, 0.2, :seconds, goal: 1)]
    end
  end
end
