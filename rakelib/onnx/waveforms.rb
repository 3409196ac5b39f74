# frozen_string_literal: true

# Compares the whole waveforms that speech_and_detection.py recorded with ours, by their spectrograms. The last bit of a
# float changes a waveform, so ours need only be about as near to ONNX Runtime's as its own other runs are.
require "tensor_stream_rs"

FRAME = 512
HOP = 128
# Quieter bins count as this share of the loudest.
FLOOR = 1e-4
# A few runs do not show all of the spread.
MARGIN = 1.25

# The windowed cosines or sines of a DFT, with a column for each bin.
def basis(function)
  Array.new(FRAME) do |sample|
    window = Math.sin(Math::PI * sample / FRAME)**2
    (0..FRAME / 2).map { |bin| window * Math.public_send(function, 2 * Math::PI * bin * sample / FRAME) }
  end
end

def magnitudes(waveform)
  samples = waveform.reshape(-1).to_a
  frames = (0..samples.size - FRAME).step(HOP).map { |start| samples[start, FRAME] }
  real, imaginary = BASES.map { |matrix| TensorStream.matmul(TensorStream.constant(frames), matrix) }
  TensorStream.session.run(TensorStream.sqrt(real * real + imaginary * imaginary)).flatten
end

# The root mean square of the differences, in decibels.
def distance(waveform, reference)
  return Float::INFINITY unless waveform.shape == reference.shape && waveform.reshape(-1).to_a.all?(&:finite?)

  wanted = magnitudes(reference)
  floor = wanted.max * FLOOR
  differences = magnitudes(waveform).zip(wanted).map { |a, b| 20 * Math.log10([a, floor].max / [b, floor].max) }
  Math.sqrt(differences.sum { |difference| difference**2 } / differences.size)
end

BASES = %i[cos sin].map { |function| TensorStream.constant(basis(function)) }

failures = Dir.glob("*.waveforms.npz", base: ARGV[0]).count do |file|
  name = file.delete_suffix(".waveforms.npz")
  stem = File.join(ARGV[0], name)
  theirs = TensorStreamRs.load_tensors("#{stem}.waveforms.npz")
  reference = theirs.fetch("reference")
  ours = TensorStreamRs::Model.load("#{stem}.onnx").predict(TensorStreamRs.load_tensors("#{stem}.in.npz"), as: :tensor)

  error = distance(ours.fetch("waveform"), reference)
  spread = theirs.except("reference").values.map { |waveform| distance(waveform, reference) }.select(&:finite?)
  puts format("%-32s %.1f dB; ONNX Runtime's own runs: %.1f to %.1f dB", name, error, *spread.minmax)
  error > spread.max * MARGIN
end
exit failures.zero?
