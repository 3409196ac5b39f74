# frozen_string_literal: true

# One rank of scaling.rb. Rank 0 prints the median time of a step, and the bytes that it sends in one.
require "json"
require_relative "rows"

TensorStreamRs.numerics = :tensorflow
ranks, row, session = TensorStreamRs::Distributed, Bench::Row::DEFINITIONS.fetch(ARGV[0]).instantiate, TensorStream.session
row.define_singleton_method(:optimizer) { ranks::Optimizer.new(super()) }
fetches, feeds = row.graph(session, TensorStreamRs.load_tensors(ARGV[1]))
times = Array.new(24) do |step|
  start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  session.run(*fetches, feed_dict: feeds[(step * ranks.size + ranks.rank) % feeds.size])
  Process.clock_gettime(Process::CLOCK_MONOTONIC) - start
end
sent = TensorStream.get_default_graph.nodes.values.select { |node| node.is_a?(TensorStream::Operation) && node.operation == :collective_start }
bytes = session.run(sent.map { |node| node.inputs[0] }, feed_dict: feeds[0], as: :tensor).sum(&:bytesize)
puts JSON.generate({seconds: times.drop(4).sort[10], bytes:}) if ranks.rank.zero?
