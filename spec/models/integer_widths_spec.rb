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

    it "keeps a value through a cast to a type that cannot hold it" do
      expect(exported(tf.cast(x * 2, :int8) / 2)).to eq([10, 200, 250])
    end

    it "gives an output that is a cast the type that it names" do
      expect(exported(tf.cast(x * 2, :uint8))).to eq([20, 144, 244])
    end

    it "lets a range outgrow its type" do
      step = tf.cast(x[0], :int32) * 200_000_000

      expect(exported(tf.range(step, step * 3, step))).to eq([2_000_000_000, 4_000_000_000])
    end

    it "lets a position outgrow its type" do
      row = tf.concat([tf.zeros([300], dtype: :uint8), x], 0)

      expect(exported(tf.argmax(row, output_type: :uint8))).to eq(302)
    end

    it "refuses a difference of uint64 values" do
      expect { exported(tf.cast(x, :uint64) - 11) }.to raise_error(TensorStream::ValueError, /difference of uint64/)
    end

    it "refuses a convolution of integers" do
      image = tf.reshape(x, [1, 1, 3, 1])
      blurred = tf.nn.conv2d(image, tf.ones([1, 2, 1, 1], dtype: :uint8), [1, 1, 1, 1], "VALID")

      expect { exported(blurred) }.to raise_error(TensorStream::ValueError, /convolves only floats/)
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

      expect { value(half) }.to be_refused(/400.*uint8|uint8.*400/)
    end

    it "refuses such a feed to the placeholder that the import made" do
      outputs = TensorStreamRs.import_onnx(path)
      feed_dict = {outputs["x"] => [1, 2, 400]}

      expect { tf.session.run(outputs["half"], feed_dict:) }.to be_refused(/400.*uint8|uint8.*400/)
    end

    it "still wraps once it is exported again" do
      outputs = TensorStreamRs.import_onnx(path, inputs: {x:})
      TensorStreamRs.export_onnx(scratch("again.onnx"), inputs: {x:}, outputs:)

      results = TensorStreamRs::Model.load(scratch("again.onnx")).predict({x: pixels})

      expect(results).to eq("half" => [10, 72, 122], "looped" => [80, 64, 208])
    end
  end
end
