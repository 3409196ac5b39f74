# frozen_string_literal: true

require_relative "recordings"

RSpec.describe "import_onnx" do
  include_context "with recorded models"

  def import(name, **options) = TensorStreamRs.import_onnx(model_path(name), **options)

  def variables = tf.trainable_variables.to_h { |variable| [variable.name, variable] }

  it "gives the outputs by name" do
    expect(import("control").keys).to eq(%w[doubled totals sums chosen])
  end

  it "makes no variables unless it is asked to" do
    import("vision")

    expect(tf.get_collection(TensorStream::GraphKeys::GLOBAL_VARIABLES).to_a).to be_empty
  end

  it "keeps two imports of one file apart, each with placeholders of its own" do
    first = import("control", inputs: {count: 1})
    second = import("control", inputs: {count: 1})
    feed_dict = {first["x"] => [[1, 2]], second["x"] => [[3, 4]]}

    expect(evaluate(first["doubled"], feed_dict:)).to eq([[2, 4]])
    expect(evaluate(second["last"], feed_dict:)).to eq([3, 4])
  end

  it "says that its nodes were built at the line that called it" do
    line = __LINE__ + 1
    outputs = TensorStreamRs.import_onnx(model_path("text"))

    expect(outputs["y"].user_line).to end_with("import_spec.rb:#{line}")
  end

  describe "with trainable weights" do
    it "makes variables of the weights" do
      import("vision", trainable: true)

      expect(variables.keys).to include("stem.0.weight", "head.bias")
    end

    it "makes none of a batch norm's statistics" do
      import("vision", trainable: true)

      expect(variables.keys.grep(/running/)).to be_empty
    end

    %i[ruby tensorflow].each do |numerics|
      it "gives PyTorch's gradients under :#{numerics} numerics", numerics: do
        y = import("vision", inputs: {x: recording("vision")["x"]}, trainable: true)["y"]
        expected = recording("gradients")
        gradients = tf.gradients(tf.reduce_sum(y * y), variables.values_at(*expected.keys))

        results = started.run(expected.keys.zip(gradients).to_h, as: :tensor)

        expect_tensors(results, expected, rtol: 1e-4, atol: 1e-5, types: false)
      end
    end

    context "when a recurrent model is fine-tuned", numerics: :tensorflow do
      let(:x) { tf.placeholder(:float32, shape: [nil, nil, 3]) }
      let(:batch) { recording("recurrent")["x"] }
      let(:y) { import("recurrent", inputs: {"x" => x}, trainable: true)["y"] }
      let!(:losses) do
        target = tf.constant(recording("recurrent")["y"]) * 2
        loss = tf.reduce_mean(tf.square(y - target))
        train = TensorStream::Train::AdamOptimizer.new(0.02).minimize(loss)
        session = started
        Array.new(40) { session.run(loss, train, feed_dict: {x => batch}).first }
      end

      it "learns" do
        expect(losses.last).to be < losses.first / 4
      end

      it "exports what it has learned" do
        path = scratch("tuned.onnx")
        TensorStreamRs.export_onnx(path, inputs: {x:}, outputs: {y:})

        exported = TensorStreamRs::Model.load(path).predict({x: batch})["y"]

        expect(exported).to be_values(evaluate(y, feed_dict: {x => batch}), absolute: 1e-6)
      end
    end
  end

  describe "its inputs" do
    it "must be the model's" do
      expect { import("text", inputs: {ids: [[1]]}) }.to raise_value_error(/no input named ids; it takes x/)
    end

    it "must have the declared type" do
      x = tf.placeholder(:int32)

      expect { import("text", inputs: {x:}) }.to raise_value_error(/must be int64, not int32/)
    end

    it "must have the declared shape" do
      x = tf.placeholder(:float32, shape: [nil, 13, 14, 3])

      expect { import("vision", inputs: {x:}) }.to raise_value_error(/must have shape/)
    end
  end
end
