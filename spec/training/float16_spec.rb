# frozen_string_literal: true

require_relative "helpers"

# The largest float16 is 65,504.
RSpec.describe "layers in float16", numerics: :tensorflow do
  include_context "with trainers"

  let(:norm) { layers::BatchNorm.new(momentum: 0.5) }

  # 400 real steps that alternate between 199 and 201, and so add up to 80,000, and one step of padding.
  let(:padded_sequence) do
    embedding = layers::Embedding.new(3, 1, mask_zero: true, dtype: :float16)
    embedding.load_weights({"embeddings" => [[0.0], [199.0], [201.0]]})
    embedding.call([[1, 2] * 200 + [0]])
  end

  def evaluate(tensor)
    initialize_variables
    tensor.eval
  end

  it "keep a batch norm's variance over more samples than float16 can count" do
    evaluate(norm.call(tf.constant([[0.0], [4.0]] * 35_000, dtype: :float16), training: true))

    expect(norm.weights["moving_variance"].to_a).to eq([(1 + 4) / 2.0])
  end

  it "normalise padded steps whose sum is beyond float16" do
    normalized = norm.call(padded_sequence, training: true)

    expect(normalized.dtype).to eq(:float16)
    expect(evaluate(normalized).first.first(2)).to be_near([[-1], [1]], 1e-3)
  end

  it "average padded steps whose sum is beyond float16" do
    mean = layers::GlobalAvgPool.new.call(padded_sequence)

    expect(mean.dtype).to eq(:float16)
    expect(evaluate(mean)).to eq([[200]])
  end
end
