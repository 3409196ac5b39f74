# frozen_string_literal: true

require "json"
require_relative "one_node"

# spec/fixtures/make_classic.py converted these, and recorded what the estimators themselves predict.
RSpec.describe "a converted classic model" do
  include_context "with files"
  include_context "with models of one node"

  let(:answers) { JSON.parse(File.read(fixture("models/classic/answers.json")), allow_nan: true) }

  def path(name) = fixture("models/classic/#{name}.onnx")

  def load(name) = TensorStreamRs::Model.load(path(name))

  def inputs(name) = answers.fetch(name).fetch("inputs")

  %w[linear boosting neighbors].each do |name|
    it "predicts the amounts of #{name}" do
      expect(load(name).predict(inputs(name)).values.first.flatten).to be_about(answers[name]["predictions"])
    end
  end

  %w[table tfidf forest svc lightgbm].each do |name|
    it "predicts the labels of #{name}, with a Hash of probabilities for each" do
      labels, probabilities = load(name).predict(inputs(name)).values

      expect(labels).to eq(answers[name]["predictions"])
      expect(probabilities.map(&:keys)).to all(eq(answers[name]["classes"]))
      expect(probabilities.map(&:values)).to be_about(answers[name]["probabilities"])
    end

    it "answers for each row of #{name} alone as it does in a batch" do
      model = load(name)
      alone = (0...6).map { |row| model.predict(inputs(name).transform_values { |rows| [rows[row]] }).values.last }

      expect(alone.flatten.map(&:values)).to be_about(answers[name]["probabilities"])
    end

    it "answers for no rows of #{name}" do
      expect(load(name).predict(inputs(name).transform_values { [] }).values).to eq([[], []])
    end

    it "can be built into a graph of any numerics from #{name}, where the Hashes are a matrix" do
      outputs = TensorStreamRs.import_onnx(path(name))
      feed_dict = inputs(name).transform_keys { |input| outputs[input] }

      expect(TensorStream.session.run(outputs.values.last, feed_dict:)).to be_about(answers[name]["probabilities"])
    end
  end

  it "predicts the labels of xgboost, which declares no opset of ONNX's own" do
    results = load("xgboost").predict(inputs("xgboost"))

    expect(results["label"]).to eq(answers["xgboost"]["predictions"])
    expect(results["probabilities"]).to be_about(answers["xgboost"]["probabilities"])
  end

  it "names the columns whose lengths differ" do
    columns = inputs("table").merge("plan" => [["pro"], ["free"]])

    expect { load("table").predict(columns) }
      .to raise_error(TensorStream::ValueError, /equal numbers of rows, but age has 6 and plan has 2/)
  end

  it "describes a ZipMap's output" do
    expect(load("forest").outputs.last).to eq(name: "output_probability", type: :array_of_hashes, shape: nil)
  end

  it "gives Hashes even beside tensors" do
    results = load("forest").predict(inputs("forest"), as: :tensor)

    expect(results["output_label"]).to be_a(TensorStreamRs::Tensor)
    expect(results["output_probability"].map(&:values)).to be_about(answers["forest"]["probabilities"])
  end

  it "gives only the outputs that are asked for" do
    results = load("forest").predict(inputs("forest"), output_names: ["output_label"])

    expect(results).to eq("output_label" => answers["forest"]["predictions"])
  end

  it "may declare a lower opset than other models" do
    file = File.binread(path("lightgbm"))
    opset = ->(version) { onnx::SCHEMA.dump({opset_import: [{domain: "", version:}]}) }
    model = TensorStreamRs::Model.load(StringIO.new(file + opset.call(1)))

    expect(model.predict(inputs("lightgbm"))["label"]).to eq(answers["lightgbm"]["predictions"])
  end

  it "answers threads at once" do
    model = load("tfidf")
    threads = Array.new(4) { Thread.new { model.predict(inputs("tfidf"))["output_label"] } }

    expect(threads.map(&:value)).to all(eq(answers["tfidf"]["predictions"]))
  end
end
