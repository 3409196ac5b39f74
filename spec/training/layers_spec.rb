# frozen_string_literal: true

RSpec.describe TensorStreamRs::Layers, numerics: :tensorflow do
  layers = described_class
  block = Class.new(layers::Layer) do
    define_method(:initialize) { @stages = {main: [layers::Dense.new(2), layers::Dropout.new(0.5)]} }

    def call(x) = @stages[:main].reduce(x) { |value, layer| layer.call(value) } * weight(:gain, [], initializer: TensorStream.ones_initializer)
  end

  def tf = TensorStream

  def refusal(text) = raise_error(TensorStream::ValueError, a_string_including(text))

  let(:x) { tf.placeholder(:float32, [nil, 3]) }
  let(:net) { layers::Sequential.new(block.new, layers::BatchNorm.new(name: "norm"), name: "net") }
  let(:feed_dict) { {x => Array.new(50) { |row| [row, 1, 2] }} }

  it "is TensorStream.layers, and loads on first use" do
    expect(tf.layers).to be(layers)
    script = 'require "tensor_stream_rs"; exit $LOADED_FEATURES.grep(%r{tensor_stream_rs/(layers|train|tensor_board|distributed)}).empty?'
    expect(system(RbConfig.ruby, "-I#{__dir__}/../../lib", "-e", script)).to be(true)
  end

  it "names variables by their path, and shares them between calls" do
    2.times { net.call(x) }
    expect(tf.global_variables.map(&:name)).to eq(%w[0/stages/main/0/kernel 0/stages/main/0/bias 0/gain norm/gamma norm/beta norm/moving_mean norm/moving_variance].map { |path| "net/#{path}" })
  end

  it "hands training down, as a boolean or a tensor" do
    flag = tf.placeholder_with_default(false, [])
    results = [net[0].call(x), net[0].call(x, training: true), net[0].call(x, training: flag)]
    tf.global_variables_initializer.run
    dropped = [false, true].map { |fed| tf.session.run(results, feed_dict: feed_dict.merge(flag => fed)).map { |rows| rows.flatten.include?(0) } }
    expect(dropped).to eq([[false, true, false], [false, true, true]])
  end

  it "moves a batch norm's averages only in runs that train" do
    flag, norm = tf.placeholder(:boolean, []), layers::BatchNorm.new(momentum: 0.5)
    y = norm.call(x, training: flag)
    tf.global_variables_initializer.run
    means = [false, true].map { |fed| y.eval(feed_dict: feed_dict.merge(flag => fed)) && norm.weights["moving_mean"].to_a }
    expect(means).to eq([[0, 0, 0], [12.25, 0.5, 1]])
  end

  it "hides a frozen part from minimize" do
    net.call(x)
    net[0].trainable = false
    expect([tf.trainable_variables, net.trainable_variables].map { |list| list.map(&:name) }).to all(eq(%w[net/norm/gamma net/norm/beta]))
    net.trainable = true
    expect(tf.trainable_variables.size).to eq(5)
  end

  it "prints a summary" do
    net[:norm].trainable = false
    expect { net.summary([nil, 3]) }.to output(<<~TEXT).to_stdout
      Layer            Kind       Output    Parameters
      0                           [nil, 2]           1
      0/stages/main/0  Dense      [nil, 2]           8
      0/stages/main/1  Dropout    [nil, 2]           0
      norm             BatchNorm  [nil, 2]           8
      17 parameters, 9 trainable
    TEXT
  end

  it "loads all weights or none, and names each mismatch" do
    dense = layers::Dense.new(1).build([nil, 2]).load_weights({kernel: [[1], [2]], bias: [3]})
    expect { dense.load_weights({kernel: [[5, 6]], extra: 1}) }.to refusal("no value for bias; no weight for extra; another shape for kernel ([1, 2], not [2, 1])")
    dense.load_weights({bias: [4]}, except: ["kernel"])
    expect(dense.call([[1, 1]]).eval).to eq([[7]])
  end

  it "asks for the order of a Flatten before it takes PyTorch's weights" do
    flat = layers::Sequential.new(layers::Flatten.new, layers::Dense.new(1, bias: false)).build([nil, 2, 1, 2])
    expect { flat.load_weights({"1.weight" => [[1, 2, 3, 4]]}, layout: :pytorch) }.to refusal("channels_first: true")
  end

  it "refuses an input of another width, and a layer that its owner does not keep" do
    net.call(x)
    expect { net.call(tf.zeros([1, 4])) }.to refusal("Dense at 0/stages/main/0 has a kernel of shape [3, 2], but this input needs [4, 2]")
    expect { layers::Sequential.new(->(rows) { layers::Dense.new(1).call(rows) }).call(x) }.to refusal("does not keep")
  end
end
