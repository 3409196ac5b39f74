# frozen_string_literal: true

RSpec.describe "export_onnx" do
  include Graphs

  include_context "with files"

  let(:path) { scratch("model.onnx") }
  let(:x) { tf.placeholder(:float32, shape: [nil, 2]) }

  def exported(**options) = TensorStreamRs.export_onnx(path, **options).then { TensorStreamRs::Model.load(path) }

  def refusal(cause) = raise_error(TensorStream::ValueError, cause)

  it "takes the variables' present values, and only what the outputs need" do
    used, _unused = tf.variable([1.0, 2.0]), tf.variable(tf.ones([1000]))
    y = x * used
    started.run(used.assign([3.0, 4.0]))
    model = exported(inputs: {x:}, outputs: {y:, same: y, given: x}, metadata: {labels: "é"})
    expect(model.predict({x: [[1, 1]]})).to eq("y" => [[3.0, 4.0]], "same" => [[3.0, 4.0]], "given" => [[1.0, 1.0]])
    expect([model.inputs, model.metadata]).to eq([[{name: "x", type: :float32, shape: ["x_0", 2]}], {"labels" => "é"}])
    expect(File.size(path)).to be < 1000
  end

  it "cuts the graph at any tensor" do
    hidden = tf.exp(x)
    expect(exported(inputs: {hidden:}, outputs: {y: hidden + 1}).predict({hidden: [[1, 2]]})).to eq("y" => [[2.0, 3.0]])
  end

  it "keeps a branch lazy, and gives a loop's results their ranks" do
    at = tf.placeholder(:int32, shape: [])
    row = tf.cond(at < tf.shape(x)[0], tf.gather(x, at), tf.zeros([2]))
    _, grown = tf.while_loop(->(i, _) { i < at }, ->(i, list) { [i + 1, tf.concat([list, [i / -2]], 0)] }, [0, tf.zeros([0], dtype: :int32)])
    model = exported(inputs: {x:, at:}, outputs: {row:, grown:})
    expect([0, 3].map { |position| model.predict({x: [[1, 2]], at: position}).values }).to eq([[[1.0, 2.0], []], [[0.0, 0.0], [0, -1, -1]]])
    expect(model.outputs.last[:shape].size).to eq(1)
  end

  it "names the node and the line that it cannot export, and keeps the old file" do
    File.write(path, "old")
    y, line = tf.cumprod(x, name: "products"), __LINE__
    expect { exported(inputs: {x:}, outputs: {y:}) }.to refusal(/"products".*cannot export.*export_spec.rb:#{line}/)
    expect(File.read(path)).to eq("old")
  end

  it "refuses what would change the model's meaning" do
    count = tf.variable(0.0, name: "count")
    expect { exported(inputs: {x:}, outputs: {y: x + count}) }.to raise_error(/count.*initializ/)
    started
    counted = tf.control_dependencies([count.assign_add(1.0)]) { x + count }
    expect { exported(inputs: {x:}, outputs: {counted:}) }.to refusal(/changes a variable/)
    expect { exported(inputs: {}, outputs: {y: x + 1}) }.to refusal(/not among the inputs/)
    noise, flag = tf.random_uniform([]), tf.placeholder(:boolean, shape: [])
    expect { exported(inputs: {flag:}, outputs: {a: tf.cond(flag, noise, 0.0), b: tf.cond(flag, noise, 1.0)}) }.to refusal(/several branches/)
  end

  it "refuses bad arguments" do
    expect { exported(inputs: {x:}, outputs: {}) }.to refusal(/at least one output/)
    expect { exported(inputs: [x], outputs: {y: x}) }.to refusal(/Hash of names and tensors/)
    expect { exported(inputs: {x:}, outputs: {x: x + 1}) }.to refusal(/both named x/)
    expect { exported(inputs: {x:}, outputs: {y: x}, metadata: {a: 1}) }.to refusal(/Strings/)
  end
end
