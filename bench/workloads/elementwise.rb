# frozen_string_literal: true

require_relative "../harness/workload"

module Bench
  class Elementwise < Computation
    row "elementwise", "`tanh(a*b+c) * sigmoid(a)`, 4M elements", sizes: {elements: 2048 * 2048}, target: 1.0

    def inputs = %w[a b c].to_h { |name| [name, uniform([sizes[:elements]], 2.0)] }

    def result(a:, b:, c:) = ts.tanh(a * b + c) * ts.sigmoid(a)
  end
end
