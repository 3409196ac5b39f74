# frozen_string_literal: true

require_relative "../harness/workload"

module Bench
  class Loop < Computation
    # Fusing the multiplication and the addition, or not, changes the rounding of every iteration.
    row "loop", "while loop, 100,000 scalar iterations", sizes: {iterations: 100_000}, target: 1.5, tolerance: 1e-2

    def inputs = {"n" => Tensor.new(sizes[:iterations], dtype: :int32)}

    def result(n:)
      start = [ts.constant(0), ts.constant(0.0)]
      ts.while_loop(->(i, _x) { i < n }, ->(i, x) { [i + 1, x * 0.99999 + 1.0] }, start).last
    end
  end
end
