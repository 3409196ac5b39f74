# frozen_string_literal: true

# Writes what two ranks' reductions give at the edges of each type, as JSON to the folder in ARGV.
require "json"
require "tensor_stream_rs"

TensorStreamRs.numerics = :tensorflow
ranks = TensorStreamRs::Distributed

# Open MPI has vector code for most of 101 elements, and scalar code for the rest. Gives the distinct results, as text.
reduce = lambda do |kind, dtype, *value_by_rank|
  own = TensorStreamRs::Tensor.new([value_by_rank[ranks.rank]] * 101, dtype:)
  TensorStream.session.run(ranks.all_reduce(TensorStream.constant(own), kind)).map(&:to_s).uniq.join(" ")
end

floats = %i[float16 float32 float64].map do |dtype|
  pairs = [[Float::NAN, 1.0], [-Float::INFINITY, Float::NAN], [-0.0, 0.0], [0.0, -0.0], [-2.5, -1.5]]
  %i[min max].to_h { |kind| [kind, pairs.map { |pair| reduce.call(kind, dtype, *pair) }] }
end
pairs = {int8: [100, 99], uint8: [200, 100], int16: [-30_000, -20_000], uint16: [60_000, 1 << 15], uint64: [1 << 63, 1]}
integers = pairs.to_h do |dtype, pair|
  [dtype, %i[sum min max].map { |kind| reduce.call(kind, dtype, *pair) }]
end

File.write("#{ARGV[0]}/#{ranks.rank}.json", JSON.generate({floats:, integers:}))
