# frozen_string_literal: true

# Trains a table and some layers with the optimizer wrapper, each rank on its share of twelve rows.
# Writes the weights, and the steps of two plans, as JSON to the folder in ARGV.
require "json"
require "tensor_stream_rs"

tf = TensorStream
layers = TensorStreamRs::Layers
ranks = TensorStreamRs::Distributed
TensorStreamRs.numerics = :tensorflow
# The ranks draw different weights, which `broadcast_variables` must replace.
tf.set_random_seed(ranks.rank)

ids = tf.placeholder(:int32, [nil, 2])
table = tf.get_variable("table", [5000, 3])
hidden = Array.new(3) { layers::Dense.new(200, activation: :tanh) }
net = layers::Sequential.new(layers::Flatten.new, hidden, layers::Dense.new(1))
outputs = net.call(tf.gather(table, ids) * 50)
# A second gather makes the table's gradient a sum of two sets of rows.
targets = tf.gather(table, ids[0.., 0])[0.., ...1]
loss = tf.reduce_mean(tf.square(outputs - targets - 1))

optimizer = ranks::Optimizer.new(tf.train.AdagradOptimizer(0.01))
minimize = optimizer.minimize(loss)
local_gradients = tf.gradients(loss, [table])
apply_local_gradients = optimizer.apply_gradients(local_gradients.zip([table]))

own_rows = (0...12).each_slice(12 / ranks.size).to_a[ranks.rank]
feed_dict = {ids => own_rows.map { |row| [row % 5, row * 7] }}
tf.global_variables_initializer.run
ranks.broadcast_variables.run
3.times do
  minimize.run(feed_dict:)
  apply_local_gradients.run(feed_dict:)
end

training_steps = TensorStreamRs.explain(minimize, feed_dict:).steps
one_gradient, _variable = optimizer.compute_gradients(loss)[1]
report = {
  kernels_for_one_gradient: TensorStreamRs.explain(one_gradient, feed_dict:).steps.map(&:kernel).tally,
  weights: tf.session.run(tf.trainable_variables).flatten,
  steps: training_steps.map { |step| [step.kernel, step.inputs, step.outputs].join(" ") }
}
File.write("#{ARGV[0]}/#{ranks.rank}.json", JSON.generate(report))
