# frozen_string_literal: true

# Runs the models that spec/fixtures/make_models.py wrote, and compares them with the answers that it recorded.
RSpec.shared_context "with recorded models" do
  include Graphs

  include_context "with files"

  def model_path(name) = fixture("models/#{name}.onnx")

  def load(name) = TensorStreamRs::Model.load(model_path(name))

  # The inputs and the outputs of one run, by name.
  def recording(name) = TensorStreamRs.load_tensors(fixture("models/#{name}.npz"))

  def feeds(name)
    input_names = load(name).inputs.map { |input| input[:name] }
    recording(name).slice(*input_names)
  end

  def answers(name) = recording(name).except(*feeds(name).keys)

  def predicted(name) = load(name).predict(feeds(name), as: :tensor)

  # Through placeholders, so that nothing is folded while importing.
  def imported(name, **options)
    outputs = TensorStreamRs.import_onnx(model_path(name), **options)
    feed_dict = feeds(name).transform_keys { |input| outputs[input] }
    started.run(outputs, feed_dict:, as: :tensor)
  end

  def exported_again(name)
    outputs = TensorStreamRs.import_onnx(model_path(name))
    inputs = feeds(name).to_h { |input, _| [input, outputs[input]] }
    path = scratch("again.onnx")
    TensorStreamRs.export_onnx(path, inputs:, outputs:)
    TensorStreamRs::Model.load(path).predict(feeds(name), as: :tensor)
  end

  # @param types [Boolean] false under `:ruby` numerics, which give every float as a float64
  def expect_answers(results, name, tolerance:, types: true)
    expect_tensors(results, answers(name), rtol: tolerance, atol: tolerance / 10, types:)
  end

  def expect_tensors(results, expected, rtol:, atol:, types: true)
    expect(results.keys).to match_array(expected.keys)
    expect(results.transform_values(&:dtype)).to eq(expected.transform_values(&:dtype)) if types
    expected.each do |output, answer|
      result = results.fetch(output)
      close = answer.allclose?(result, rtol:, atol:) && result.allclose?(answer, rtol:, atol:)
      expect(close).to be(true), "#{output} is #{result.inspect}, not #{answer.inspect}"
    end
  end
end

RSpec.shared_examples "a model that gives its recorded answers" do |name|
  it "in a Model" do
    expect_tensors(predicted(name), answers(name), rtol: 1e-4, atol: 1e-4)
  end

  it "once it is imported and exported again", numerics: :tensorflow do
    expect_tensors(exported_again(name), answers(name), rtol: 1e-4, atol: 1e-4)
  end
end

RSpec.shared_examples "a model that gives its recorded answers under both numerics" do |name|
  include_examples "a model that gives its recorded answers", name

  it "in a graph with :ruby numerics", numerics: :ruby do
    expect_tensors(imported(name), answers(name), rtol: 1e-4, atol: 1e-4, types: false)
  end
end
