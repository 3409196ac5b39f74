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
  # No valid file can have an output whose rank depends on the inputs' lengths, or on whether a loop runs.
  next File.delete("#{stem}.onnx") if (row.op == :squeeze && !outputs["y0"].shape.ndims) || row.label.include?("broadcasting widens")

  TensorStreamRs.save_tensors("#{stem}.in.npz", values)
  TensorStreamRs.save_tensors("#{stem}.out.npz", TensorStream.session.run(outputs, feed_dict: inputs.values.zip(values.values).to_h, as: :tensor))
rescue TensorStream::ValueError => error
  raise unless error.message.include?("cannot export it")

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
  raise unless error.message.include?("cannot export it")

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
