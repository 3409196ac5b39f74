# frozen_string_literal: true

require_relative "../harness/measurement"

module Bench
  # Everything that the process gains from before the model is built, against the variables and the plan's peak of live
  # intermediate tensors. The models are large enough that the graph and the library's code weigh little.
  class TrainingMemory < Measurement
    row "memory_mlp", "peak memory training the MLP", sizes: {batch: 1000, scale: 10.0}, workload: "mlp"
    row "memory_cnn", "peak memory training the CNN", sizes: {batch: 1000, scale: 2.0}, workload: "cnn"

    def measure
      model = workload(options[:workload], **sizes)
      inputs = model.inputs
      runner = session
      fetches = feeds = nil
      before, peak = memory_around do
        fetches, feeds = model.graph(runner, inputs)
        feeds.first(8).each { |feed_dict| runner.run(*fetches, feed_dict:) }
      end
      plan = TensorStreamRs.explain(fetches, feed_dict: feeds.first)
      text = "#{definition.title} at batch #{sizes[:batch]} and scale #{sizes[:scale]}, against its live tensors"
      [finding(text, peak - before, plan.peak_bytes + plan.variable_bytes, :bytes, goal: 1.5)]
    end
  end
end
