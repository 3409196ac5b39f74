# frozen_string_literal: true

RSpec.describe "the widths of a model's integers", numerics: :ruby do
  include Graphs

  include_context "with files"

  let(:path) { scratch("model.onnx") }
  let(:pixels) { [10, 200, 250] }

  describe "in an export" do
    let(:x) { tf.placeholder(:uint8, shape: [3]) }

    def exported(y)
      TensorStreamRs.export_onnx(path, inputs: {x:}, outputs: {y:})
      TensorStreamRs::Model.load(path).predict({x: pixels})["y"]
    end

    it "lets arithmetic outgrow the type, as a run does" do
      expect(exported((x + x) / 2)).to eq([10, 200, 250])
      expect(exported(x - 128)).to eq([-118, 72, 122])
      expect(exported(tf.square(x))).to eq([100, 40_000, 62_500])
    end

    it "lets totals outgrow it" do
      expect(exported(tf.reduce_sum(x))).to eq(460)
      expect(exported(tf.reduce_prod(x))).to eq(500_000)
      expect(exported(tf.cumsum(x))).to eq([10, 210, 460])
    end

    it "lets a branch outgrow it" do
      expect(exported(tf.cond(x[0] > 0, x * x, x))).to eq([100, 40_000, 62_500])
    end

    it "lets a loop's state outgrow it" do
      _, doubled = tf.while_loop(->(i, _) { i < 3 }, ->(i, value) { [i + 1, value + value] }, [0, x])

      expect(exported(doubled)).to eq([80, 1600, 2000])
    end

    it "wraps under :tensorflow numerics", numerics: :tensorflow do
      expect(exported(x + x)).to eq([20, 144, 244])
    end
  end

  describe "in an import" do
    let(:x) { tf.placeholder(:uint8, shape: [3]) }

    before do
      graph = TensorStream::Graph.new
      graph.numerics = :tensorflow
      graph.as_default do
        input = tf.placeholder(:uint8, shape: [3])
        _, looped = tf.while_loop(->(i, _) { i < 3 }, ->(i, value) { [i + 1, value + value] }, [0, input])
        TensorStreamRs.export_onnx(path, inputs: {x: input}, outputs: {half: (input + input) / 2, looped:})
      end
    end

    def value(fetch) = tf.session.run(fetch, feed_dict: {x => pixels})

    it "wraps inside the model" do
      outputs = TensorStreamRs.import_onnx(path, inputs: {x:})

      expect(value(outputs["half"])).to eq([10, 72, 122])
      expect(value(outputs["looped"])).to eq([80, 64, 208])
    end

    it "does not wrap before or after the model" do
      halved = (x + x) / 2
      half = TensorStreamRs.import_onnx(path, inputs: {x: halved})["half"]

      expect(value(half * 100)).to eq([1000, 7200, 12_200])
    end

    it "refuses an input that has outgrown its type" do
      half = TensorStreamRs.import_onnx(path, inputs: {x: x + x})["half"]

      expect { value(half) }.to raise_error(/400.*uint8|uint8.*400/)
    end

    it "still wraps once it is exported again" do
      outputs = TensorStreamRs.import_onnx(path, inputs: {x:})
      TensorStreamRs.export_onnx(scratch("again.onnx"), inputs: {x:}, outputs:)

      results = TensorStreamRs::Model.load(scratch("again.onnx")).predict({x: pixels})

      expect(results).to eq("half" => [10, 72, 122], "looped" => [80, 64, 208])
    end
  end
end
