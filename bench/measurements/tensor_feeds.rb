# frozen_string_literal: true

require_relative "../harness/measurement"

module Bench
  class TensorFeeds < Measurement
    row "tensor_feeds", "feeding a Tensor of 100 MB and reading one element, against one of 100 bytes"

    def measure = [finding(title, *fastest(feeding(25_000_000), feeding(25), calls: 2000), :seconds, goal: 1.2)]

    private

    def feeding(size)
      x = ts.placeholder(:float32, shape: [size])
      fetch = ts.gather(x, [size / 2])
      feed_dict = {x => Tensor.new(shape: [size], dtype: :float32)}
      runner = session
      ->(_) { runner.run(fetch, feed_dict:) }
    end
  end
end
