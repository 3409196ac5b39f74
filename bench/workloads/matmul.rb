# frozen_string_literal: true

require_relative "../harness/workload"

module Bench
  class Matmul < Computation
    {64 => 1.5, 256 => 1.0, 1024 => 1.0}.each do |side, target|
      row "matmul_#{side}", "matmul #{side}", sizes: {m: side, k: side, n: side}, target:, ruby_evaluator: side <= 256
    end

    def inputs = {"a" => uniform(sizes.values_at(:m, :k)), "b" => uniform(sizes.values_at(:k, :n))}

    def result(a:, b:) = ts.matmul(a, b)

    def flops = 2 * sizes.values.reduce(:*)
  end
end
