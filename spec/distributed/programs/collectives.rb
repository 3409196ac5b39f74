# frozen_string_literal: true

# Prints, as JSON, what each collective and its gradient give on this rank.
require "json"
require "tensor_stream_rs"

tf, ranks = TensorStream, TensorStreamRs::Distributed
TensorStreamRs.numerics = :tensorflow
own = ranks.rank + 1.0
x, rows = tf.constant([own, -own, 5.0]), tf.ones([ranks.rank, 2]) * own
results = {sum: ranks.all_reduce(x), mean: ranks.all_reduce(x, :mean), max: ranks.all_reduce(x, op: :max), broadcast: ranks.broadcast(x, ranks.size - 1), gather: ranks.all_gather(rows)}
gradients = results.transform_values { |result| tf.gradients(result * result * own, [x, rows]) }
types = %i[int8 uint16 int64 float16 float64].map { |type| ranks.all_reduce(tf.cast([own], type)) } << ranks.all_gather([own > 1])
weight = tf.variable(own)
weight.initializer.run
ranks.broadcast_variables.run
# No iteration reads the sum on rank 0, which must still take part in it.
summed = ranks.all_reduce(own)
looped = tf.while_loop(->(count, _) { count < ranks.rank }, ->(count, total) { [count + 1, total + summed] }, [0, 0.0])[1]
report = tf.session.run({results:, gradients:, types:, weight:, looped:})
File.write("#{ARGV[0]}/#{ranks.rank}.json", JSON.generate({**report, objects: ranks.all_gather_object({"é\n" => ranks.rank}), threads: TensorStreamRs.threads}))
