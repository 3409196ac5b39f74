# frozen_string_literal: true

# Writes what each collective and its gradient give on this rank, as JSON to the folder in ARGV.
require "json"
require "tensor_stream_rs"

tf = TensorStream
ranks = TensorStreamRs::Distributed
TensorStreamRs.numerics = :tensorflow

own = ranks.rank + 1.0
x = tf.constant([own, -own, 5.0])
rows = tf.ones([ranks.rank, 2]) * own
results = {
  sum: ranks.all_reduce(x),
  mean: ranks.all_reduce(x, :mean),
  max: ranks.all_reduce(x, op: :max),
  broadcast: ranks.broadcast(x, ranks.size - 1),
  gather: ranks.all_gather(rows)
}
gradients = results.transform_values do |result|
  by_x, by_rows = tf.gradients(result * result * own, [x, rows])
  {x: by_x, rows: by_rows}
end

sums_by_type = %i[int8 uint16 int64 float16 float64].map { |type| ranks.all_reduce(tf.cast([own], type)) }
booleans = ranks.all_gather([own > 1])

weight = tf.variable(own)
weight.initializer.run
ranks.broadcast_variables.run

# No iteration reads the sum on rank 0, which must still take part in it.
summed = ranks.all_reduce(own)
below_rank = ->(count, _total) { count < ranks.rank }
add_sum = ->(count, total) { [count + 1, total + summed] }
_count, looped = tf.while_loop(below_rank, add_sum, [0, 0.0])

report = tf.session.run({results:, gradients:, sums_by_type:, booleans:, weight:, looped:})
report[:objects] = ranks.all_gather_object({"é\n" => ranks.rank})
report[:threads] = TensorStreamRs.threads
File.write("#{ARGV[0]}/#{ranks.rank}.json", JSON.generate(report))
