# frozen_string_literal: true

require_relative "../harness/measurement"

module Bench
  class NarrowReductions < Measurement
    row "narrow_reductions", "memory gained by `reduce_sum`, `reduce_mean`, `reduce_max`, `argmax` and `cumsum` of 100 MB of uint8, against the input"

    def measure
      x = ts.placeholder(:uint8)
      feed_dict = {x => Tensor.new(1, dtype: :uint8).broadcast_to([10_000, 10_000]).dup}
      fetches = [ts.reduce_sum(x), ts.reduce_mean(x, 0), ts.reduce_max(x, 1), ts.argmax(x, 1), ts.cumsum(x, axis: 1)]
      before, peak = memory_around { session.run(fetches, feed_dict:, as: :tensor) }
      [finding(title, peak - before, feed_dict[x].bytesize, :bytes, goal: 1.2)]
    end
  end
end
