# frozen_string_literal: true

# Writes the sums of integers under the default numerics, as JSON to the folder in ARGV.
require "json"
require "tensor_stream_rs"

tf = TensorStream
ranks = TensorStreamRs::Distributed
session = tf.session

narrow = session.run(ranks.all_reduce(tf.constant([200, 255], dtype: :uint8)))
wide = session.run(ranks.all_reduce(tf.constant([2**61 + 1, -2**61 - 1], dtype: :int64)))
overflow = begin
  session.run(ranks.all_reduce(tf.constant([2**62], dtype: :int64)))
rescue TensorStream::Evaluator::EvaluatorExcecutionException => error
  error.message
end

File.write("#{ARGV[0]}/#{ranks.rank}.json", JSON.generate({narrow:, wide:, overflow:}))
