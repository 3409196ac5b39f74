# frozen_string_literal: true

require_relative "../harness/measurement"

module Bench
  class NewBatchSize < Measurement
    row "new_batch_size", "extra time of the MLP's first step at a new batch size (median), against 5 ms"

    def measure
      mlp = workload("mlp")
      runner = session
      fetches, feeds = mlp.graph(runner, mlp.inputs)
      runner.run(*fetches, feed_dict: feeds.first)
      extras = (91..99).map do |batch|
        feed_dict = feeds.first.transform_values { |tensor| tensor[0...batch] }
        first, *later = Array.new(6) { elapsed { runner.run(*fetches, feed_dict:) } }
        first - later.min
      end
      [finding(title, extras.sort[extras.size / 2], 0.005, :seconds, goal: 1)]
    end
  end
end
