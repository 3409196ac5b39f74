# frozen_string_literal: true

# Learns XOR with an installed gem and runs it from an ONNX file. It fails unless that gem's own extension did the work.
require "tmpdir"
require "tensor_stream_rs"

extension = $LOADED_FEATURES.grep(/tensor_stream_rs\.#{RbConfig::CONFIG["DLEXT"]}\z/o).first
abort "#{extension} is not in #{Gem.dir}" unless extension.start_with?(Gem.dir)

ts = TensorStream
ts.set_random_seed(1)
inputs = ts.placeholder(:float32, shape: [nil, 2])
# Only the Rust evaluator has gelu.
hidden = ts.nn.gelu(inputs.matmul(ts.variable(ts.random_normal([2, 16]))) + ts.variable(ts.zeros([16])))
outputs = hidden.matmul(ts.variable(ts.random_normal([16, 1])))
loss = ts.reduce_mean(ts.square(outputs - [[0.0], [1.0], [1.0], [0.0]]))
train = TensorStream::Train::AdamOptimizer.new(0.05).minimize(loss)

session = ts.session
session.run(ts.global_variables_initializer)
feeds = {inputs => [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]]}
300.times { session.run(train, feed_dict: feeds) }

learned = session.run(outputs, feed_dict: feeds).flatten.map(&:round)
abort "XOR came out as #{learned}" unless learned == [0, 1, 1, 0]

Dir.mktmpdir do |folder|
  TensorStreamRs.export_onnx("#{folder}/xor.onnx", inputs: {x: inputs}, outputs: {y: outputs})
  predicted = TensorStreamRs::Model.load("#{folder}/xor.onnx").predict({x: feeds[inputs]})["y"].flatten.map(&:round)
  abort "Its ONNX file gives #{predicted}" unless predicted == learned
end
puts "Trained a model and ran its ONNX file with #{extension}"
