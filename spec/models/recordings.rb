# frozen_string_literal: true

# Runs the models that spec/fixtures/make_models.py wrote, and compares them with the answers that it recorded.
RSpec.shared_context "with recorded models" do
  include Graphs

  include_context "with files"

  def model_path(name) = fixture("models/#{name}.onnx")

  def load(name) = TensorStreamRs::Model.load(model_path(name))

  def recording(name) = TensorStreamRs.load_tensors(fixture("models/#{name}.npz"))

  def feeds(name) = recording(name).slice(*load(name).inputs.map { |input| input[:name] })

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
    TensorStreamRs.export_onnx(scratch("again.onnx"), inputs:, outputs:)
    TensorStreamRs::Model.load(scratch("again.onnx")).predict(feeds(name), as: :tensor)
  end

  # `:ruby` numerics give every float as a float64, so their types are not compared.
  def expect_answers(results, name, tolerance:, types: true)
    expected = answers(name)
    expect(results.keys).to match_array(expected.keys)
    expect(results.transform_values(&:dtype)).to eq(expected.transform_values(&:dtype)) if types
    expected.each do |output, answer|
      close = answer.allclose?(results[output], rtol: tolerance, atol: tolerance / 10)
      expect(close).to be(true), "#{output} is #{results[output].inspect}, not #{answer.inspect}"
    end
  end
end
