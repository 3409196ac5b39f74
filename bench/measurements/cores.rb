# frozen_string_literal: true

require_relative "../harness/measurement"

module Bench
  # What limits the real-size steps on more cores than this machine may have.
  class Cores < Measurement
    row "cores", "how the real-size steps share their work", sizes: {threads: 32}

    STEPS = 3

    # The slowest kernels, which take this part of a step, should have enough tasks.
    MOST = 0.8

    def measure
      models = DEFINITIONS.values.select { |definition| definition.row_class <= RealModel }
      models.flat_map { |definition| findings_for(definition.instantiate) }
    end

    private

    def findings_for(model)
      ts.reset_default_graph
      step = model.build(session, model.inputs)
      step.call(0)
      rows = TensorStreamRs.profile { STEPS.times(&step) }.rows
      total = rows.sum(&:seconds)
      alone = total - rows.sum(&:shared_seconds)
      notable = slowest(rows, MOST * total).map { |row| identity(row) }
      [
        finding("#{model.name}: time on one thread, against a step's", alone / STEPS, total / STEPS, :seconds, goal: 0.03),
        finding("the same: threads, against its fewest tasks", sizes[:threads], fewest_tasks(step, notable), :count, goal: 1)
      ]
    end

    def slowest(rows, seconds)
      count = (1..rows.size).find { |size| rows.first(size).sum(&:seconds) >= seconds }
      rows.first(count)
    end

    def identity(row) = [row.step.node.name, row.step.kernel]

    # Work is cut up by its size and the number of threads alone, so the cores need not be there.
    def fewest_tasks(step, kernels)
      threads = TensorStreamRs.threads
      TensorStreamRs.threads = sizes[:threads]
      rows = TensorStreamRs.profile { step.call(0) }.rows.select { |row| kernels.include?(identity(row)) }
      rows.map { |row| row.fewest_tasks || 1 }.min
    ensure
      TensorStreamRs.threads = threads
    end
  end
end
