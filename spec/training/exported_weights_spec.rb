# frozen_string_literal: true

require_relative "helpers"

# spec/fixtures/make_fine_tuning.py exported these models, and recorded PyTorch's losses.
RSpec.describe "fine-tuning what PyTorch exported" do
  include_context "with trainers"

  def imported(name, **options) = layers::Imported.new(fixture("models/fine_tuning/#{name}.onnx"), **options)

  {
    "twins" => "keeps tied layers tied, and equal ones apart",
    "twins_folded" => "keeps tied layers tied, and equal ones apart, after constant folding",
    "centres" => "learns centres and single numbers, but not the input's mean or an epsilon"
  }.each do |name, claim|
    it claim do
      recorded = TensorStreamRs.load_tensors(fixture("models/fine_tuning/#{name}.npz"))
      optimizer = TensorStream::Train::AdamWOptimizer.new(0.02, 0.1)
      tuner = trainer(imported(name), :sparse_cross_entropy, optimizer:)
      history = fit(tuner, recorded["x"], recorded["labels"], epochs: 10)

      expect(history.map { |epoch| epoch[:loss] }).to be_near(recorded["whole"].to_a, 1e-4)
    end
  end

  it "finds the weights of a layer that the file stores as another's" do
    expect(imported("twins")["clone"].names).to contain_exactly("clone.weight", "clone.bias")
  end

  it "takes their names in weights:" do
    expect(imported("twins", weights: ["clone.bias"]).weights.keys).to eq(["clone.bias"])
  end

  it "takes only the module's parameters for weights" do
    expect(imported("centres").weights.keys.grep_v(/MatMul/)).to contain_exactly("stem.bias", "centres", "scale", "t")
  end
end
