# frozen_string_literal: true

require_relative "adapter"

RSpec.describe "informers' pipelines" do
  include_context "with files"

  let(:long_text) { "2" * 100 }
  let(:texts) { ["13", long_text, "5", "123"] }
  let(:model) { encoder }
  let(:features) { Informers::FeatureExtractionPipeline.new(model) }
  let(:shapes_run) { [] }
  let(:padding_trial) { [[1, 3], [1, 100]] }

  before do
    allow_any_instance_of(TensorStreamRs::Model).to receive(:predict).and_wrap_original do |predict, feeds, **options|
      shapes_run << TensorStreamRs::Tensor.new(feeds["input_ids"]).shape
      predict.call(feeds, **options)
    end
  end

  def tf = TensorStream

  # A token's state is its digit, and the sum of its text's digits. That of padding is 100 more.
  def encoder(shape: [nil, nil], masked: true)
    ids = tf.placeholder(:int64, shape:)
    mask = masked ? tf.placeholder(:int64, shape:) : tf.ones_like(ids)
    digits = tf.cast(ids + (1 - mask) * 100, :float32)
    total = tf.reduce_sum(tf.cast(ids * mask, :float32), 1, keepdims: true)
    outputs = {states: tf.stack([digits, digits * 0 + total], axis: 2), logits: total, by_token: digits}
    outputs[:leaky] = tf.reduce_sum(digits, 1, keepdims: true)
    outputs[:by_batch] = total + tf.reduce_sum(digits)

    inputs = masked ? {input_ids: ids, attention_mask: mask} : {input_ids: ids}
    TensorStreamRs.export_onnx(scratch("model.onnx"), inputs:, outputs:)
    Informers::PreTrainedModel.new(scratch("model.onnx"))
  end

  it "takes the mean of each text's own tokens, in the order of the texts" do
    expect(features.call(texts, pooling: "mean")).to eq([[2, 4], [2, 200], [5, 5], [2, 6]])
  end

  it "takes each text's first token" do
    expect(features.call(texts, pooling: "cls")).to eq([[1, 4], [2, 200], [5, 5], [1, 6]])
  end

  it "does not pad short texts to the length of a long one" do
    features.call(texts, pooling: "mean")

    expect(shapes_run).to eq([*padding_trial, [1, 100], [3, 3]])
  end

  it "splits a large batch of one length" do
    features.call(Array.new(25) { |number| "2" * 98 + format("%02d", number) }, pooling: "mean")

    expect(shapes_run).to eq([[10, 100], [10, 100], [5, 100]])
  end

  it "tries the effect of padding only once" do
    2.times { features.call(texts, pooling: "mean") }

    expect(shapes_run.drop(4)).to eq([[1, 100], [3, 3]])
  end

  it "runs equal texts once, and gives each a vector of its own" do
    vectors = features.call(%w[13 31 13], pooling: "cls")

    expect(shapes_run).to eq([[2, 2]])
    expect(vectors).to eq([[1, 4], [3, 4], [1, 4]])
    expect(vectors.first).not_to be(vectors.last)
  end

  it "keeps the padding where it leaks past the mask" do
    expect(features.call(texts, model_output: "leaky")).to eq([[9804], [200], [9905], [9706]])
  end

  it "spares the padding where the other texts of a batch have an effect too" do
    features.call(["1" * 60, "9" * 300, "9" * 290], model_output: "by_batch")

    expect(shapes_run.last(2)).to eq([[2, 300], [1, 60]])
  end

  it "leaves it to informers to pool an output that has no states of tokens" do
    expect(features.call(texts, pooling: "mean", model_output: "logits")).to include(pooling: "mean")
  end

  it "spares the padding for an output that the model has pooled" do
    expect(features.call(texts, model_output: "logits")).to eq([[4], [200], [5], [6]])
    expect(shapes_run).to eq([*padding_trial, [1, 100], [3, 3]])
  end

  it "keeps the padding in the states of tokens" do
    expect(features.call(texts).first).to eq([[1, 4], [3, 4], *[[100, 4]] * 98])
  end

  it "keeps the padding in an output with a number for each token" do
    expect(features.call(texts, model_output: "by_token").first).to eq([1, 3, *[100] * 98])
  end

  it "leaves a pooling that it does not know to informers" do
    expect(features.call(["1"], pooling: "max")).to eq(pooling: "max", features: [[[1, 1]]])
  end

  it "reranks without padding" do
    scores = Informers::RerankingPipeline.new(model).call("9", texts, top_k: 3)

    expect(scores).to eq([13, 209, 14])
    expect(shapes_run).to eq([[1, 4], [1, 101], [1, 101], [3, 4]])
  end

  it "pools no more after a pipeline has raised" do
    expect { features.call(texts, pooling: "mean", model_output: "missing") }.to raise_error(OnnxRuntime::Error)
    expect(model.call({input_ids: [[3]], attention_mask: [[1]]}).first).to eq([[[3, 3]]])
  end

  describe "with a model of a fixed length" do
    let(:model) { encoder(shape: [nil, 100]) }

    it "pools the batch as it is" do
      expect(features.call(texts, pooling: "mean")).to eq([[2, 4], [2, 200], [5, 5], [2, 6]])
      expect(shapes_run).to eq([[4, 100]])
    end
  end

  describe "with a model that takes no mask" do
    let(:model) { encoder(masked: false) }

    it "leaves the padding and the pooling to informers" do
      expect(features.call(texts, pooling: "mean")).to include(pooling: "mean")
      expect(shapes_run).to eq([[4, 100]])
    end
  end
end
