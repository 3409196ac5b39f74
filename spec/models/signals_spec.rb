# frozen_string_literal: true

require_relative "recordings"

# spec/fixtures/make_spatial.py wrote these models.
RSpec.describe "imported ops on signals" do
  include_context "with recorded models"

  let(:execution_error) { TensorStream::Evaluator::EvaluatorExcecutionException }

  {
    "dft" => "DFT goes either way, along any axis, at any length, and with one side or both",
    "dft_17" => "DFT of opset 17 takes its axis as an attribute, which is 1 by default",
    "dft_fed_axis" => "DFT takes a length and an axis that only a run tells",
    "stft" => "STFT takes a window or a frame's length",
    "windows" => "the windows are periodic or symmetric",
    "mel" => "MelWeightMatrix has a triangle for each band, though some are narrower than a bin"
  }.each do |file, claim|
    describe(claim) { include_examples "a model that gives its recorded answers under both numerics", "signals/#{file}" }
  end

  # Kokoro takes their phases, which are π or -π by that sign.
  it "gives a real signal's first and Nyquist bins tiny imaginary parts, with the signs of ONNX Runtime's errors" do
    ours, theirs = [predicted("signals/stft"), answers("signals/stft")].map do |outputs|
      outputs["y0_0"].to_a.flatten(1).flat_map { |bins| [bins.first.last, bins.last.last] }
    end
    clear = theirs.each_index.max_by(10) { |bin| theirs[bin].abs } # The smallest errors are chance.

    expect(ours).to all(be_within(1e-11).of(0))
    expect(ours.values_at(*clear).map(&:positive?)).to eq(theirs.values_at(*clear).map(&:positive?))
  end

  it "gives those bins no imaginary part in doubles", numerics: :ruby do
    frames = imported("signals/stft")["y0_0"].to_a.flatten(1)

    expect(frames.flat_map { |bins| [bins.first.last, bins.last.last] }).to all(eq(0.0))
  end

  [3, -1, -5].each do |axis|
    it "refuses a DFT along axis #{axis} of a tensor of rank 4" do
      inputs = feeds("signals/dft_fed_axis").merge("x2" => axis)

      expect { load("signals/dft_fed_axis").predict(inputs) }.to raise_error(execution_error, /outside/)
    end
  end

  it "refuses a DFT of negative length" do
    inputs = feeds("signals/dft_fed_axis").merge("x1" => -1)

    expect { load("signals/dft_fed_axis").predict(inputs) }.to raise_error(execution_error)
  end
end
