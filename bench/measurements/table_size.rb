# frozen_string_literal: true

require_relative "../harness/measurement"

module Bench
  class TableSize < Measurement
    row "table_size", "SGD step on an embedding", sizes: {rows: 20_000}

    def measure
      rows = sizes[:rows]
      steps = [10 * rows, rows].map { |count| workload("embedding", rows: count).then { |model| model.build(session, model.inputs) } }
      [finding("#{definition.title} of #{10 * rows} rows, against #{rows}", *fastest(*steps, calls: 64), :seconds, goal: 1.2)]
    end
  end
end
