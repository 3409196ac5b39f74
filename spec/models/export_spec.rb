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

  it "gives a range of floats the length that TensorFlow does" do
    limit = tf.placeholder(:float32, shape: [])
    model = exported(inputs: {limit:}, outputs: {y: tf.range(0.0, limit, 0.1)})

    expect(model.predict({limit: 0.3})["y"]).to be_values([0.0, 0.1, 0.2], absolute: 1e-7)
  end

  it "leaves a backward slice empty if it starts before the first element" do
    start = tf.placeholder(:int32, shape: [1])
    model = exported(inputs: {x:, start:}, outputs: {y: tf.strided_slice(x, start, [-99], [-1])})

    expect(model.predict({x: [[1, 2], [3, 4]], start: [-3]})["y"]).to eq([])
    expect(model.predict({x: [[1, 2], [3, 4]], start: [-2]})["y"]).to eq([[1.0, 2.0]])
  end

  it "floors a quotient of integers near their minimum" do
    a = tf.placeholder(:int32, shape: [nil])
    numbers = [-2**31, -2**31 + 1, -14, -1, 0, 13, 2**31 - 1]
    results = exported(inputs: {a:}, outputs: {positive: a / 7, negative: a / -7}).predict({a: numbers})

    expect(results["positive"]).to eq(numbers.map { |number| number / 7 })
    expect(results["negative"]).to eq(numbers.map { |number| number / -7 })
  end

  it "keeps a literal that the type beside it cannot hold" do
    half = tf.placeholder(:float16, shape: [nil])
    model = exported(inputs: {half:}, outputs: {large: half * 2.0**30, small: half * 2.0**-30, above: half > 1e9})
    results = model.predict({half: [0, 2.0**-20, 2.0**15, Float::INFINITY]}, as: :tensor)

    expect(results["large"]).to eq(TensorStreamRs::Tensor.new([0, 1024, Float::INFINITY, Float::INFINITY], dtype: :float16))
    expect(results["small"]).to eq(TensorStreamRs::Tensor.new([0, 0, 2.0**-15, Float::INFINITY], dtype: :float16))
    expect(results["above"].to_a).to eq([false, false, false, true])
  end

  it "refuses a weight that its declared type would make infinite", numerics: :ruby do
    y = x * tf.constant([1e39, Float::NAN])

    expect { exported(inputs: {x:}, outputs: {y:}) }.to refusal(/too large for float32/)
  end

  it "keeps weights that are infinite or NaN", numerics: :ruby do
    y = x * tf.constant([Float::INFINITY, Float::NAN])

    expect(exported(inputs: {x:}, outputs: {y:}).predict({x: [[1, 1]]})["y"]).to match([[Float::INFINITY, be_nan]])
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
