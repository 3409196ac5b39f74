# frozen_string_literal: true

require_relative "../harness/workload"

module Bench
  class Softmax < Computation
    row "softmax", "softmax of 1024x1000", sizes: {rows: 1024, columns: 1000}, target: 0.9

    def inputs = {"x" => uniform(sizes.values_at(:rows, :columns), 5.0)}

    def result(x:) = ts.nn.softmax(x)
  end
end
