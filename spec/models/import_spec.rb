# frozen_string_literal: true

RSpec.describe "import_onnx" do
  include Graphs

  include_context "with files"

  def import(name, **options) = TensorStreamRs.import_onnx(fixture("models/#{name}.onnx"), **options)

  def variables = tf.trainable_variables.to_h { |variable| [variable.name, variable] }

  let(:recorded) { TensorStreamRs.load_tensors(fixture("models/vision.npz")) }

  %i[ruby tensorflow].each do |numerics|
    it "gives PyTorch's gradients under :#{numerics} numerics", numerics: do
      y = import("vision", inputs: {x: recorded["x"]}, trainable: true)["y"]
      expected = TensorStreamRs.load_tensors(fixture("models/gradients.npz"))
      gradients = started.run(tf.gradients(tf.reduce_sum(y * y), variables.values_at(*expected.keys)), as: :tensor)
      expect(gradients.zip(expected.values).map { |ours, theirs| ours.allclose?(theirs, rtol: 1e-4, atol: 1e-5) }).to all(be(true))
    end
  end

  it "makes variables of weights, but not of statistics, and only when asked" do
    import("vision")
    expect(tf.get_default_graph.get_collection(TensorStream::GraphKeys::GLOBAL_VARIABLES).to_a).to be_empty
    import("vision", trainable: true)
    expect(variables.keys).to include("stem.0.weight", "head.bias")
    expect(variables.keys.grep(/running/)).to be_empty
  end

  it "fine-tunes a recurrent model, and hands it back", numerics: :tensorflow do
    x = tf.placeholder(:float32, shape: [nil, nil, 3])
    feed, before = TensorStreamRs.load_tensors(fixture("models/recurrent.npz")).values_at("x", "y")
    y = import("recurrent", inputs: {"x" => x}, trainable: true)["y"]
    loss = tf.reduce_mean(tf.square(y - tf.constant(before) * 2))
    train = TensorStream::Train::AdamOptimizer.new(0.02).minimize(loss)
    session = started
    losses = Array.new(40) { session.run(loss, train, feed_dict: {x => feed}).first }
    expect(losses.last).to be < losses.first / 4

    TensorStreamRs.export_onnx(scratch("tuned.onnx"), inputs: {x:}, outputs: {y:})
    expect(TensorStreamRs::Model.load(scratch("tuned.onnx")).predict({x: feed})["y"]).to be_values(session.run(y, feed_dict: {x => feed}), absolute: 1e-6)
  end

  it "keeps two imports of one file apart, each with placeholders of its own" do
    first, second = Array.new(2) { import("control", inputs: {count: 1}) }
    expect(first.keys).to eq(%w[doubled totals sums chosen])
    expect(tf.session.run(first["doubled"], second["last"], feed_dict: {first["x"] => [[1, 2]], second["x"] => [[3, 4]]})).to eq([[[2, 4]], [3, 4]])
  end

  it "refuses inputs that do not fit" do
    expect { import("text", inputs: {ids: [[1]]}) }.to raise_error(TensorStream::ValueError, /no input named ids; it takes x/)
    expect { import("text", inputs: {x: tf.placeholder(:int32)}) }.to raise_error(TensorStream::ValueError, /must be int64, not int32/)
    expect { import("vision", inputs: {x: tf.placeholder(:float32, shape: [nil, 13, 14, 3])}) }.to raise_error(TensorStream::ValueError, /must have shape/)
  end
end
