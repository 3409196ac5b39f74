# frozen_string_literal: true

require_relative "../harness/measurement"

module Bench
  # A save with its graph, against one of the variables alone. The first save writes the graph, and later ones need not.
  class SaveCost < Measurement
    row "save_tensor", "a variable of a million weights made from a Tensor", model: :from_tensor
    row "save_constant", "the same from `random_uniform`, beside a constant of 5 MB", model: :with_constant
    row "save_many", "4,000 variables with Adam", model: :many_variables

    def measure
      send(options[:model])
      runner = session
      runner.run(ts.global_variables_initializer)
      %i[yaml safetensors].flat_map do |format|
        savers = Array.new(3) { TensorStream::Train::Saver.new }
        savers.each { |saver| saver.save(runner, "whole", format:, write_meta_graph: false) }
        first = savers.map { |saver| elapsed { saver.save(runner, "whole", format:) } }.min
        later, alone = fastest(*[true, false].map { |graph| ->(_) { savers.last.save(runner, "whole", format:, write_meta_graph: graph) } }, rounds: 5)
        [finding("first save as #{format}, against its data: #{title}", first, alone, :seconds), finding("later saves", later, alone, :seconds, goal: 1.2)]
      end
    end

    private

    def from_tensor = ts.variable(uniform([1000, 1000]))

    def with_constant = [ts.variable(ts.random_uniform([1000, 1000])), ts.constant(uniform([1250, 1000]))]

    def many_variables
      loss = ts.add_n(Array.new(4000) { ts.reduce_sum(ts.square(ts.variable([1.0, 2.0]))) })
      TensorStream::Train::AdamOptimizer.new.minimize(loss)
    end
  end
end
