# frozen_string_literal: true

# Compares the models that classic.py wrote with ONNX Runtime's answers.
require "json"
require "tensor_stream_rs"

# As a share of an output's largest number.
TOLERANCE = 1e-4

# classic.py writes a map as its pairs.
def with_hashes(value)
  case value
  when Hash then value.fetch("pairs").to_h
  when Array then value.map { |item| with_hashes(item) }
  else value
  end
end

def floats_in(value) = [value].flatten.flat_map { |item| item.is_a?(Hash) ? item.values : item }.grep(Float)

# All but floats must be equal.
def difference(ours, theirs)
  case [ours, theirs]
  in [Hash, Hash] if ours.keys == theirs.keys then difference(ours.values, theirs.values)
  in [Array, Array] if ours.size == theirs.size then ours.zip(theirs).map { |pair| difference(*pair) }.max || 0.0
  in [Float, Float] if ours.finite? && theirs.finite? then (ours - theirs).abs
  else (ours.inspect == theirs.inspect) ? 0.0 : Float::INFINITY
  end
end

def error_of(ours, theirs)
  largest = floats_in(theirs).select(&:finite?).map(&:abs).max.to_f
  difference(ours, theirs) / (largest.zero? ? 1 : largest)
end

# Where a forest's vote is tied, ONNX Runtime's label depends on its rounding, and so on its threads.
def with_tied_labels(theirs, ours)
  labels, chances = theirs.values_at("output_label", "output_probability")
  return theirs unless labels && chances

  accepted = labels.zip(ours.fetch("output_label"), chances).map do |their_label, our_label, row|
    ((row.fetch(their_label) - row.fetch(our_label)).abs < 1e-6) ? our_label : their_label
  end
  theirs.merge("output_label" => accepted)
end

def largest_error(stem)
  recording = JSON.parse(File.read("#{stem}.json"), allow_nan: true)
  feeds = recording.fetch("inputs").transform_values { |value| with_hashes(value) }
  theirs = recording.fetch("outputs").transform_values { |value| with_hashes(value) }
  ours = TensorStreamRs::Model.load("#{stem}.onnx").predict(feeds)
  with_tied_labels(theirs, ours).map { |name, answer| error_of(ours.fetch(name), answer) }.max
end

folder = ARGV.fetch(0)
names = Dir.glob("*.json", base: folder).map { |file| file.delete_suffix(".json") }
matched = names.count do |name|
  error = largest_error(File.join(folder, name))
  puts format("%-32s %.1e", name, error)
  error <= TOLERANCE
rescue => error
  puts "#{name}: #{error.message}"
  false
end
puts "#{matched} of #{names.size} models match"
exit names.any? && matched == names.size
