# frozen_string_literal: true

require_relative "../harness/measurement"

module Bench
  class Loading < Measurement
    PATH = "weights.safetensors"

    row "loading", "`load_tensors` of 100 MB"

    def measure
      block = uniform([1000, 1000])
      TensorStreamRs.save_tensors(PATH, Array.new(25) { |layer| ["layer#{layer}", block] }.to_h)
      # Every result is kept, so that each load pays for new memory, as a program's first does.
      kept = []
      before, peak = memory_around { kept << TensorStreamRs.load_tensors(PATH) }
      times = fastest(->(_) { kept << TensorStreamRs.load_tensors(PATH) }, ->(_) { kept << File.binread(PATH) }, rounds: 3)
      [
        finding("#{title}, against `File.binread`", *times, :seconds, goal: 2),
        finding("its peak memory, against the file's size", peak - before, File.size(PATH), :bytes, goal: 1.2)
      ]
    end
  end
end
