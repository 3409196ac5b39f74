# frozen_string_literal: true

require_relative "../harness/measurement"

module Bench
  class ArrayFeeds < Measurement
    row "array_feeds", "MLP step fed nested Arrays"

    def measure
      theirs = step(:ruby_evaluator, :ruby).then { |step| elapsed { step.call(0) } }
      %i[ruby tensorflow].map do |numerics|
        ours, = fastest(step(:rust_evaluator, numerics), calls: 64)
        finding("#{title}, `:#{numerics}` numerics, against the Ruby evaluator", ours, theirs, :seconds, goal: 0.001)
      end
    end

    private

    def step(evaluator, numerics)
      TensorStreamRs.numerics = numerics
      ts.reset_default_graph
      mlp = workload("mlp")
      session = ts.session(evaluator)
      fetches, feeds = mlp.graph(session, mlp.inputs)
      feeds = feeds.map { |feed_dict| feed_dict.transform_values(&:to_a) }
      ->(number) { session.run(*fetches, feed_dict: feeds[number % feeds.size]) }
    end
  end
end
