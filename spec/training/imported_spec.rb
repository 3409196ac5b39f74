# frozen_string_literal: true

require_relative "helpers"

# spec/fixtures/make_fine_tuning.py recorded PyTorch's losses, and make_models.py ONNX Runtime's answers.
RSpec.describe TensorStreamRs::Layers::Imported do
  include_context "with trainers"

  let(:recorded) { recording("fine_tuning/encoder") }
  let(:data) { recorded.values_at("x", "labels") }
  let(:encoder) { imported("fine_tuning/encoder") }

  def imported(name, **options) = described_class.new(fixture("models/#{name}.onnx"), **options)

  def recording(name) = TensorStreamRs.load_tensors(fixture("models/#{name}.npz"))

  def tuner(net) = trainer(net, :sparse_cross_entropy, optimizer: TensorStream::Train::AdamWOptimizer.new(0.02, 0.1))

  def losses(net, epochs: 10, **options)
    fit(tuner(net), *data, epochs:, **options).map { |epoch| epoch[:loss] }
  end

  %w[vision text text_dynamo recurrent].each do |name|
    it "predicts what ONNX Runtime does for the #{name} model" do
      inputs, outputs = recording(name).values_at("x", "y")

      expect(trainer(imported(name), :mse).predict(inputs)).to be_near(outputs.to_a, 1e-4)
    end
  end

  it "follows PyTorch's losses" do
    expect(losses(encoder)).to be_near(recorded["whole"].to_a, 1e-4)
  end

  describe "in part" do
    it "follows PyTorch's losses when that part is frozen, though the exporter renamed its matrix" do
      encoder["stem"].trainable = false

      expect(losses(encoder)).to be_near(recorded["head_only"].to_a, 1e-4)
    end

    it "can be thawed when the whole is frozen" do
      encoder.trainable = false
      encoder[/head/].trainable = true

      expect(losses(sequential(encoder))).to be_near(recorded["head_only"].to_a, 1e-4)
    end

    it "is found by whole words of a name" do
      expect { encoder["ste"] }.to refusal('no weight that matches "ste"')
    end
  end

  it "resumes from a checkpoint" do
    losses(encoder, epochs: 4, checkpoints: scratch("run"))
    resumed = losses(imported("fine_tuning/encoder"), checkpoints: scratch("run"))

    expect(resumed).to be_near(recorded["whole"].to_a, 1e-4)
  end

  it "keeps two layers of one file apart, in a checkpoint too" do
    twins = lambda do
      left = imported("fine_tuning/encoder")
      right = imported("fine_tuning/encoder")
      custom_layer(left:, right:) { |x| @left.call(x) - @right.call(x) * 2 }
    end
    net = twins.call
    losses(net, epochs: 2, checkpoints: scratch("run"))

    expect(values_of(net)["left/head.bias"]).not_to eq(values_of(net)["right/head.bias"])
    expect(values_of(tuner(twins.call).restore(scratch("run")).net)).to eq(values_of(net))
  end

  it "has a snapshot in dup" do
    snapshot = encoder.dup
    losses(encoder)

    expect(losses(snapshot)).to be_near(recorded["whole"].to_a, 1e-4)
  end

  it "exports what it has learnt, for any length" do
    own = trainer(sequential(imported("text"), layers::GlobalAvgPool.new), :sparse_cross_entropy)
    fit(own, [[1, 2, 3], [4, 5, 6]], [0, 2], epochs: 3)
    longer = [[1, 2, 3, 4, 5, 6, 7]]

    expect(exported(own).predict({input: longer})["output"]).to be_near(own.predict(longer))
  end

  it "has its last log-softmax undone by a cross-entropy" do
    ids, log_chances = recording("text").values_at("x", "y").map(&:to_a)
    steps = log_chances.flatten(1)
    wanted = -steps.sum(&:first) / steps.size
    all_class_zero = ids.map { |row| row.map { 0 } }
    scores = trainer(imported("text"), :sparse_cross_entropy).evaluate(ids, all_class_zero)

    expect(scores[:loss]).to be_near(wanted)
  end

  it "trains a float16 model in float32" do
    net = imported("float16/converted")
    own = trainer(net, :mse, optimizer: sgd(1e-5))

    expect { fit(own, [[1]], [[[5.0, 5.0, 5.0]]]) }.to(change { net.weights["head.bias"].to_a })
    expect(own.predict([[1]], as: :tensor).dtype).to eq(:float32)
  end

  it "serves a hand-built graph, whose initializer keeps the file's weights" do
    inputs, outputs = recording("vision").values_at("x", "y")
    result = imported("vision").call(x: inputs)
    session = tf.session
    session.run(tf.global_variables_initializer)

    expect(session.run(result)).to be_near(outputs.to_a, 1e-4)
  end

  describe "with output:" do
    it "leaves out what comes after that value" do
      stem = imported("fine_tuning/encoder", output: "/stem/stem.2/Tanh_output_0")

      expect(stem.weights.keys.grep(/head|stem\.3/)).to be_empty
      expect(trainer(stem, :mse).predict(data.first, as: :tensor).shape).to eq([8, 4, 4])
    end

    it "gives a Hash for a list" do
      both = imported("fine_tuning/encoder", output: ["y", "/stem/stem.2/Tanh_output_0"])
      scores = trainer(both, {y: :sparse_cross_entropy}).evaluate(data.first, {y: data.last})

      expect(scores[:loss]).to be_near(recorded["whole"][0])
    end

    it "refuses a name that the model lacks" do
      expect { imported("text", output: "pooled") }.to refusal('no value named "pooled"', "its outputs are y")
    end
  end

  it "takes the names of its weights" do
    expect(imported("text", weights: ["head.bias"]).weights.keys).to eq(["head.bias"])
  end

  it "refuses inputs of other names" do
    expect { imported("text").call(ids: [[1]]) }.to refusal("takes the inputs x, but was given ids")
  end

  it "refuses fractions for ids" do
    expect { trainer(imported("text"), :mse).predict([[1.5]]) }.to refusal("must be int64")
  end

  it "prints a summary with no shape" do
    expect { encoder.summary }.to output(/47 parameters, 47 trainable/).to_stdout
  end
end
