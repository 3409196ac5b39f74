# frozen_string_literal: true

# Compares the models that architectures.py or speech_and_detection.py wrote with ONNX Runtime's answers.
require "tensor_stream_rs"

# As a share of the largest output. In a quantized model, a value on the edge of two levels may round to the other.
def tolerance(name) = name.include?("quantized") ? 5e-2 : 1e-4

def error_of(ours, theirs)
  return Float::INFINITY unless ours.shape == theirs.shape

  a, b = [ours, theirs].map { |tensor| tensor.reshape(-1).to_a }
  a.all?(&:finite?) ? a.zip(b).map { |x, y| (x - y).abs }.max / b.map(&:abs).max : Float::INFINITY
end

failures = Dir.glob("*.out.npz", base: ARGV[0]).grep(/#{ARGV[1]}/).count do |file|
  name = file.delete_suffix(".out.npz")
  stem = File.join(ARGV[0], name)
  results = TensorStreamRs::Model.load("#{stem}.onnx").predict(TensorStreamRs.load_tensors("#{stem}.in.npz"), as: :tensor)
  error = TensorStreamRs.load_tensors("#{stem}.out.npz").map { |output, theirs| error_of(results.fetch(output), theirs) }.max
  puts format("%-32s %.1e", name, error)
  error > tolerance(name)
rescue => error
  puts "#{name}: #{error.message}"
  true
end
exit failures.zero?
