# frozen_string_literal: true

require_relative "../harness/workload"

module Bench
  class Transpose < Computation
    row "transpose", "transpose of 2048x2048", sizes: {rows: 2048, columns: 2048}, target: 1.0, tolerance: 0

    def inputs = {"x" => uniform(sizes.values_at(:rows, :columns))}

    def result(x:) = ts.transpose(x)
  end
end
