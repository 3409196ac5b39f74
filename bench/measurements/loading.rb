# frozen_string_literal: true

require_relative "../harness/measurement"

module Bench
  class Loading < Measurement
    PATH = "weights.safetensors"

    row "loading", "`load_tensors` of 100 MB"

    def measure
      block = uniform([1000, 1000])
      TensorStreamRs.save_tensors(PATH, Array.new(25) { |layer| ["layer#{layer}", block] }.to_h)
      before, peak = memory_around { TensorStreamRs.load_tensors(PATH) }
      times = Array.new(5) do
        [-> { TensorStreamRs.load_tensors(PATH) }, -> { File.binread(PATH) }].map do |load|
          GC.start
          elapsed(&load)
        end
      end
      [
        finding("#{title}, against `File.binread`", *times.transpose.map(&:min), :seconds, goal: 2),
        finding("its peak memory, against the file's size", peak - before, File.size(PATH), :bytes, goal: 1.2)
      ]
    end
  end
end
