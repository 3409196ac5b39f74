# frozen_string_literal: true

require_relative "helpers"

RSpec.describe "a Trainer's ragged rows" do
  include_context "with trainers"

  let(:ids) { [[1, 2, 3, 4], [4, 3]] }

  # The ids 1 and 3 are of class 1, and the others of class 0.
  def tagger(*tail, mask_zero: true, **options)
    table = [[1.0, 0.0], [0.0, 1.0]].cycle.first(5)
    embedding = layers::Embedding.new(5, 2, mask_zero:).load_weights({"embeddings" => table})
    trainer(sequential(embedding, *tail), :sparse_cross_entropy, **options)
  end

  it "are refused if their labels have other lengths" do
    expect { fit(tagger, ids, [[0, 1], [1, 0, 1, 0]]) }.to refusal("row 0 of y has 2 values, but that of x has 4 steps")
  end

  it "are refused as labels of ids that were padded on the left" do
    expect { fit(tagger, [[1, 2], [0, 4]], [[1, 0], [0]]) }.to refusal("row 1 of y has 1 values")
  end

  it "are refused if their weights have other lengths" do
    options = {sample_weights: [[1, 1, 1, 1], [1]]}

    expect { fit(tagger, ids, [[1, 0, 1, 0], [0, 1]], **options) }.to refusal("row 1 of sample_weights")
  end

  it "keep their lengths in classify" do
    expect(tagger(classes: %w[even odd]).classify(ids, batch_size: 1)).to eq([%w[odd even odd even], %w[even odd]])
  end

  it "keep their lengths in classify with pad: and no mask" do
    expect(tagger(mask_zero: false, pad: true).classify(ids)).to eq([[1, 0, 1, 0], [0, 1]])
  end

  it "get a label for each of their own windows" do
    expect(tagger(layers::MaxPool1D.new).classify(ids).map(&:size)).to eq([2, 1])
  end

  it "get one label each from a net that pools them" do
    expect(tagger(layers::GlobalAvgPool.new).classify([[1, 3, 2], [4]])).to eq([1, 0])
  end
end
