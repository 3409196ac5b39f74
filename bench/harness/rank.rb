# frozen_string_literal: true

# One of scaling.rb's two ranks. Rank 0 prints the times of its three kinds of step, and the bytes that it sends in one.
require "json"
require_relative "rows"

TensorStreamRs.numerics = :tensorflow
ranks, row, session = TensorStreamRs::Distributed, Bench::Row::DEFINITIONS.fetch(ARGV[0]).instantiate, TensorStream.session
inputs = TensorStreamRs.load_tensors(ARGV[1])
local = row.graph(session, inputs)
TensorStream::Graph.create_default
row.define_singleton_method(:optimizer) { ranks::Optimizer.new(super()) }
shared = row.graph(session, inputs)

times = Array.new(14) do |step|
  [(local if ranks.rank.zero?), local, shared].map do |fetches, feeds|
    ranks.all_gather_object(nil)
    start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    session.run(*fetches, feed_dict: feeds[step * 2 + ranks.rank]) if fetches
    ranks.all_gather_object(nil)
    Process.clock_gettime(Process::CLOCK_MONOTONIC) - start
  end
end
sent = TensorStream.get_default_graph.nodes.values.select { |node| node.is_a?(TensorStream::Operation) && node.operation == :collective_start }
bytes = session.run(sent.map { |node| node.inputs[0] }, feed_dict: shared[1][0], as: :tensor).sum(&:bytesize)
puts JSON.generate({times: times.drop(2), bytes:}) if ranks.rank.zero?
