# frozen_string_literal: true

# Runs an example, and saves the answers of the graph that it exports for some random inputs, for exports.py to check.
require "tensor_stream_rs"

example, folder = ARGV
stem = File.join(folder, example)
recorder = Module.new do
  define_method(:export_onnx) do |path, inputs:, outputs:, **options|
    random = Random.new(1)
    values = inputs.transform_values do |input|
      TensorStreamRs::Tensor.new(shape: input.shape.shape.map { |length| length || 7 }, dtype: input.data_type) { random.rand(20) }
    end
    TensorStreamRs.save_tensors("#{stem}.in.npz", values)
    TensorStreamRs.save_tensors("#{stem}.out.npz", TensorStream.session.run(outputs, feed_dict: inputs.values.zip(values.values).to_h, as: :tensor))
    super(path, inputs:, outputs:, **options)
  end
end
TensorStreamRs.singleton_class.prepend(recorder)
ARGV.replace(["#{stem}.onnx"])
load File.expand_path("../../examples/#{example}.rb", __dir__)
