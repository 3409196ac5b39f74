# frozen_string_literal: true

require_relative "helpers"

RSpec.describe TensorStreamRs::Layers, numerics: :tensorflow do
  include_context "with trainers"

  # A user's layer, with a weight of its own and layers in a Hash of Arrays.
  let(:block) do
    custom_layer(stages: {main: [dense(2), layers::Dropout.new(0.5)]}) do |input|
      output = @stages[:main].reduce(input) { |value, layer| layer.call(value) }
      output * weight(:gain, [], initializer: TensorStream.ones_initializer)
    end
  end
  let(:net) { sequential(block, layers::BatchNorm.new(name: "norm"), name: "net") }
  let(:x) { tf.placeholder(:float32, [nil, 3]) }
  let(:rows) { Array.new(50) { |row| [row, 1, 2] } }

  it "is TensorStream.layers" do
    expect(tf.layers).to be(described_class)
  end

  it "is not loaded before its first use" do
    script = <<~RUBY
      require "tensor_stream_rs"
      exit $LOADED_FEATURES.grep(%r{tensor_stream_rs/(layers|train|tensor_board|distributed)}).empty?
    RUBY

    expect(system(RbConfig.ruby, "-I#{__dir__}/../../lib", "-e", script)).to be(true)
  end

  it "names variables by their path, and shares them between calls" do
    2.times { net.call(x) }

    expect(tf.global_variables.map(&:name)).to eq %w[
      net/0/stages/main/0/kernel net/0/stages/main/0/bias net/0/gain
      net/norm/gamma net/norm/beta net/norm/moving_mean net/norm/moving_variance
    ]
  end

  describe "training:" do
    let(:flag) { tf.placeholder_with_default(false, []) }

    def values(output, feeds = {}) = output.eval(feed_dict: {x => rows, **feeds}).flatten

    it "is false by default" do
      output = block.call(x)
      initialize_variables

      expect(values(output)).not_to include(0)
    end

    it "reaches the layers inside as a boolean" do
      output = block.call(x, training: true)
      initialize_variables

      expect(values(output)).to include(0)
    end

    it "reaches the layers inside as a tensor, in that call alone" do
      never = block.call(x)
      always = block.call(x, training: true)
      by_flag = block.call(x, training: flag)
      initialize_variables

      expect(values(by_flag, flag => false)).not_to include(0)
      expect(values(by_flag, flag => true)).to include(0)
      expect(values(never, flag => true)).not_to include(0)
      expect(values(always, flag => false)).to include(0)
    end

    it "moves a batch norm's averages only in runs that train" do
      training = tf.placeholder(:boolean, [])
      norm = layers::BatchNorm.new(momentum: 0.5)
      output = norm.call(x, training:)
      initialize_variables

      values(output, training => false)
      expect(norm.weights["moving_mean"].to_a).to eq([0, 0, 0])

      values(output, training => true)
      expect(norm.weights["moving_mean"].to_a).to eq([12.25, 0.5, 1])
    end
  end

  it "hides a frozen part from minimize, until it is thawed" do
    net.call(x)
    block.trainable = false
    expect(tf.trainable_variables.map(&:name)).to eq(%w[net/norm/gamma net/norm/beta])
    expect(net.trainable_variables.map(&:name)).to eq(%w[net/norm/gamma net/norm/beta])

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
    layer = dense(1).build([nil, 2])
    layer.load_weights({kernel: [[1], [2]], bias: [3]})

    expect { layer.load_weights({kernel: [[5, 6]], extra: 1}) }
      .to refusal("no value for bias; no weight for extra; another shape for kernel ([1, 2], not [2, 1])")

    layer.load_weights({bias: [4]}, except: ["kernel"])
    expect(layer.call([[1, 1]]).eval).to eq([[7]])
  end

  it "asks for the order of a Flatten before it takes PyTorch's weights" do
    flat = sequential(layers::Flatten.new, dense(1, bias: false)).build([nil, 2, 1, 2])

    expect { flat.load_weights({"1.weight" => [[1, 2, 3, 4]]}, layout: :pytorch) }.to refusal("channels_first: true")
  end

  it "refuses an input of another width" do
    net.call(x)

    expect { net.call(tf.zeros([1, 4])) }
      .to refusal("Dense at 0/stages/main/0 has a kernel of shape [3, 2], but this input needs [4, 2]")
  end

  it "refuses a layer that its owner does not keep" do
    forgetful = sequential(->(input) { dense(1).call(input) })

    expect { forgetful.call(x) }.to refusal("does not keep")
  end
end
