# frozen_string_literal: true

require_relative "../harness/workload"

module Bench
  class Sum < Computation
    [0, 1].each do |axis|
      row "sum_#{axis}", "sum of 2048x2048 along axis #{axis}", sizes: {rows: 2048, columns: 2048, axis:}, target: 1.0
    end

    def inputs = {"x" => uniform(sizes.values_at(:rows, :columns))}

    def result(x:) = ts.reduce_sum(x, sizes[:axis])
  end
end
