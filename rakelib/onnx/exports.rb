# frozen_string_literal: true

# Exports each graph of the gradient table and each of TensorFlow's cases, and each layer, with its inputs and our answers, for exports.py to check.
require "tensor_stream_rs"
require_relative "../../spec/gradients/table"
require_relative "../../spec/porting/tensorflow_case"

TensorStreamRs.numerics = :tensorflow
GradientTable.all.each_with_index.to_a.product([true, false]) do |(row, number), known|
  TensorStream.reset_default_graph
  values = row.values.each_with_index.to_h { |value, position| ["x#{position}", TensorStreamRs::Tensor.new(value, dtype: :float32)] }
  inputs = values.transform_values { |value| TensorStream.placeholder(:float32, shape: value.shape.map { |length| length if known }) }
  outputs = [row.build.call(*inputs.values)].flatten.each_with_index.to_h { |result, position| ["y#{position}", result] }
  stem = File.join(ARGV[0], "#{row.op}.#{number}.#{known ? "known" : "symbolic"}")
  TensorStreamRs.export_onnx("#{stem}.onnx", inputs:, outputs:)
  TensorStreamRs.save_tensors("#{stem}.in.npz", values)
  TensorStreamRs.save_tensors("#{stem}.out.npz", TensorStream.session.run(outputs, feed_dict: inputs.values.zip(values.values).to_h, as: :tensor))
rescue TensorStream::ValueError => error
  raise unless error.message.include?("cannot export")

  puts error.message if ENV["VERBOSE"]
end

TensorFlowCase::ALL.each_with_index do |entry, number|
  next unless entry.types && !entry.random?

  TensorStream.reset_default_graph
  result, feeds = entry.build(lengths: false)
  inputs, outputs = feeds.keys.to_h { |input| [input.name, input] }, [result].flatten.each_with_index.to_h { |part, at| ["out#{at}", part] }
  next if entry.types.include?("string") || entry.source.include?("global_step")

  stem = File.join(ARGV[0], "tensorflow.#{number}")
  TensorStreamRs.export_onnx("#{stem}.onnx", inputs:, outputs:)
  {"in" => inputs, "out" => outputs}.each { |side, ports| TensorStreamRs.save_tensors("#{stem}.#{side}.npz", TensorStream.session.run(ports, feed_dict: feeds, as: :tensor)) }
rescue TensorStream::ValueError => error
  raise unless error.message.include?("cannot export")

  puts error.message if ENV["VERBOSE"]
end

JSON.parse(File.read("spec/fixtures/layers.json"))["layers"].each_with_index do |entry, number|
  next if entry["call"].include?("training")

  TensorStream.reset_default_graph
  scope = binding
  scope.local_variable_set(:layer, TensorStreamRs::Layers.module_eval(entry["source"].sub(", dtype: :float64", "")).load_weights(entry["weights"], layout: :pytorch))
  value = TensorStreamRs::Tensor.new(entry["x"])
  x = TensorStream.placeholder(value.dtype, [nil, *value.shape.drop(1)])
  stem = File.join(ARGV[0], "layer.#{number}")
  TensorStreamRs.export_onnx("#{stem}.onnx", inputs: {x:}, outputs: {y: scope.eval(entry["call"])})
  TensorStreamRs.save_tensors("#{stem}.in.npz", {x: value})
  TensorStreamRs.save_tensors("#{stem}.out.npz", {y: entry["y"]})
end

# Exports what the block builds on one input, whose lengths are left open.
def export_case(name, value)
  TensorStream.reset_default_graph
  x = TensorStream.placeholder(value.dtype, shape: Array.new(value.rank))
  y = yield x
  stem = File.join(ARGV[0], name)
  TensorStreamRs.export_onnx("#{stem}.onnx", inputs: {x:}, outputs: {y:})
  TensorStreamRs.save_tensors("#{stem}.in.npz", {x: value})
  TensorStreamRs.save_tensors("#{stem}.out.npz", {y: TensorStream.session.run(y, feed_dict: {x => value}, as: :tensor)})
end

tf = TensorStream
%i[int8 uint8 int16 uint16 uint32].each do |dtype|
  value = TensorStreamRs::Tensor.new([[1, 120], [100, 3]], dtype:)
  %i[argmax argsort cumsum negative reduce_max reduce_mean reduce_prod reduce_sum].each do |function|
    export_case("#{function}.#{dtype}", value) { |x| tf.public_send(function, x) }
  end
  %i[matmul maximum].each do |function|
    export_case("#{function}.#{dtype}", value) { |x| tf.public_send(function, x, tf.transpose(x)) }
  end
end

[1, 2, 3].product([2, 4], [4, 5]) do |taps, stride, length|
  images = TensorStreamRs::Tensor.new((-length * length...0).to_a, shape: [1, length, length, 1], dtype: :float32)
  window = "#{taps}.#{stride}.#{length}"
  %i[avg_pool max_pool].each do |pool|
    export_case("#{pool}.#{window}", images) { |x| tf.nn.public_send(pool, x, taps, stride, "SAME") }
  end
  [1, 2].each do |dilations|
    export_case("conv2d.#{window}.#{dilations}", images) do |x|
      tf.nn.conv2d(x, tf.ones([taps, taps, 1, 1]), stride, "SAME", dilations:)
    end
  end
end

no_rows = TensorStreamRs::Tensor.new(shape: [0, 3, 2], dtype: :float32)
export_case("map_of_no_rows", no_rows) { |x| tf.map_fn(->(row) { tf.transpose(row) }, x) }
export_case("scan_of_no_rows", no_rows) { |x| tf.scan(->(sum, row) { sum + row }, x, initializer: tf.reduce_sum(x, 0)) }
export_case("guarded_loop_of_no_rows", no_rows) do |x|
  _, stacks = TensorStreamRs::Ops::Loops::Assembly.new("loop").build(initial: [0]) do |(position), _rows|
    products = tf.matmul(x[position], x[position], transpose_b: true)
    {condition: position < tf.shape(x)[0], results: [position + 1], stacked: [products.op]}
  end
  stacks.first
end

infinite_keys = TensorStreamRs::Tensor.new([[[-Float::INFINITY], [1.0]]], dtype: :float32)
export_case("attention_to_infinite_keys", infinite_keys) do |keys|
  tf.nn.scaled_dot_product_attention(tf.ones_like(keys), keys, tf.ones_like(keys), causal: true)
end
