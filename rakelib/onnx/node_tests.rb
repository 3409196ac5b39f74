# frozen_string_literal: true

# Runs the cases that node_cases.py wrote. Each must give the right values, or be refused while loading.
require "json"
require "tensor_stream_rs"

FEWEST_PASSES = 1800
RANDOM = /bernoulli|training_dropout(?!_zero_ratio)/
# These cases expect their own rounding error, 1.9e-7, where the true value is 0.
NOISY = /dft_inverse/

def close?(ours, theirs, rtol:, atol:)
  return ours == theirs unless ours.dtype == theirs.dtype && ours.shape == theirs.shape && ours.dtype.start_with?("float")

  # The cases compute in float16 step by step, which leaves them a few units in the last place from the true value.
  rtol, atol = [rtol, 4e-3].max, [atol, 1e-6].max if ours.dtype == :float16
  [ours, theirs].map { |tensor| tensor.reshape(-1).to_a }.transpose.all? do |a, b|
    a == b || (a.nan? && b.nan?) || (b.finite? && (a - b).abs <= atol + rtol * b.abs)
  end
end

def outcome(stem, tolerances)
  tolerances = tolerances.merge(atol: 1e-6) if File.basename(stem).match?(NOISY)
  model = TensorStreamRs::Model.load("#{stem}.onnx")
rescue TensorStreamRs::FormatError => error
  [:refused, error.message[/onnx: (.*)/m, 1]]
else
  begin
    results = model.predict(TensorStreamRs.load_tensors("#{stem}.in.npz"), as: :tensor)
    expected = TensorStreamRs.load_tensors("#{stem}.out.npz")
    name, ours = results.find { |name, ours| !close?(ours, expected.fetch(name), **tolerances) }
    return [:passed] unless name

    File.basename(stem).match?(RANDOM) ? [:random] : [:wrong, "#{name} is #{ours.inspect}, not #{expected[name].inspect}"]
  rescue => error
    [:failed, error.message]
  end
end

folder, pattern = ARGV
cases = JSON.parse(File.read(File.join(folder, "index.json")), symbolize_names: true).select { |name, _| name.match?(pattern.to_s) }
counts = cases.map do |name, tolerances|
  verdict, reason = outcome(File.join(folder, name.to_s), tolerances)
  puts "#{verdict} #{name}: #{reason}" if reason && (verdict != :refused || pattern)
  verdict
end.tally
puts "#{cases.size} cases: #{counts.map { |verdict, count| "#{count} #{verdict}" }.join(", ")}"
exit !counts.key?(:wrong) && !counts.key?(:failed) && (!pattern.nil? || counts.fetch(:passed, 0) >= FEWEST_PASSES)
