# frozen_string_literal: true

require_relative "../harness/workload"

module Bench
  class Argmax < Computation
    row "argmax", "argmax of 2048x2048 along axis 1", sizes: {rows: 2048, columns: 2048, axis: 1}, target: 0.6

    def inputs = {"x" => uniform(sizes.values_at(:rows, :columns))}

    def result(x:) = ts.argmax(x, sizes[:axis])
  end
end
