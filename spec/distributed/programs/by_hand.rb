# frozen_string_literal: true

# Trains a table and some layers with the optimizer wrapper, each rank on its share of twelve rows.
require "json"
require "tensor_stream_rs"

tf, ranks = TensorStream, TensorStreamRs::Distributed
TensorStreamRs.numerics = :tensorflow
tf.set_random_seed(ranks.rank)
own = (0...12).each_slice(12 / ranks.size).to_a[ranks.rank]
ids = tf.placeholder(:int32, [nil, 2])
table = tf.get_variable("table", [5000, 3])
net = tf.layers::Sequential.new(tf.layers::Flatten.new, [200, 200, 200].map { |units| tf.layers::Dense.new(units, activation: :tanh) }, tf.layers::Dense.new(1))
loss = tf.reduce_mean(tf.square(net.call(tf.gather(table, ids) * 50) - tf.gather(table, ids[0.., 0])[0.., ...1] - 1))
optimizer = ranks::Optimizer.new(tf.train.AdagradOptimizer(0.01))
step = optimizer.minimize(loss)
own_gradients = optimizer.apply_gradients(tf.gradients(loss, [table]).zip([table]))
tf.global_variables_initializer.run
ranks.broadcast_variables.run
feed_dict = {ids => own.map { |row| [row % 5, row * 7] }}
3.times { [step, own_gradients].each { |op| op.run(feed_dict:) } }
steps = TensorStreamRs.explain(step, feed_dict:).steps
first = optimizer.compute_gradients(loss)[1][0]
waits = TensorStreamRs.explain(first, feed_dict:).steps.map(&:kernel).tally
report = {waits:, weights: tf.session.run(tf.trainable_variables).flatten, steps: steps.map { |one| [one.kernel, one.inputs, one.outputs].join(" ") }}
File.write("#{ARGV[0]}/#{ranks.rank}.json", JSON.generate(report))
