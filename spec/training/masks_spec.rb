# frozen_string_literal: true

require_relative "helpers"

RSpec.describe "padding in sequences", numerics: :tensorflow do
  include_context "with trainers"

  def embedding = layers::Embedding.new(9, 4, mask_zero: true, initializer: tf.random_normal_initializer)

  def outputs(net, *inputs, **options)
    results = inputs.map { |input| net.call(tf.constant(input), **options) }
    tf.global_variables_initializer.run
    results.map(&:eval)
  end

  describe "with mask_zero:" do
    def mean = layers::GlobalAvgPool.new

    def expect_padding_ignored(*later_layers)
      net = sequential(embedding, *later_layers)
      plain, padded = outputs(net, [[3, 1, 4, 1, 5]], [[3, 1, 4, 1, 5, 0, 0, 0]])

      expect(padded).to be_near(plain)
    end

    it "changes nothing for an LSTM" do
      expect_padding_ignored(layers::LSTM.new(3))
    end

    it "changes nothing for stacked GRUs, one in reverse" do
      expect_padding_ignored(layers::GRU.new(3, return_sequences: true, reverse: true), layers::GRU.new(2))
    end

    it "changes nothing for a mean after a dense layer" do
      expect_padding_ignored(dense(3, activation: :gelu), layers::LayerNorm.new, mean)
    end

    it "changes nothing for a maximum" do
      expect_padding_ignored(layers::GlobalMaxPool.new)
    end

    it "changes nothing for attention" do
      expect_padding_ignored(layers::MultiHeadAttention.new(2), mean)
    end

    it "changes nothing for a convolution that keeps the length" do
      expect_padding_ignored(layers::Conv1D.new(2, 3, padding: :same), mean)
    end

    it "changes nothing for a convolution with strides" do
      expect_padding_ignored(layers::Conv1D.new(2, 3, strides: 2, padding: 1), mean)
    end

    it "changes nothing for a dilated convolution and a pool" do
      expect_padding_ignored(layers::Conv1D.new(2, 2, dilation: 2), layers::MaxPool1D.new, mean)
    end

    it "changes nothing for your own arithmetic" do
      expect_padding_ignored(->(steps) { tf.concat([steps * 2 + 1, steps], 2) }, mean)
    end

    {
      "a pool" => -> { TensorStream.layers::MaxPool1D.new(2) },
      "a convolution with strides" => -> { TensorStream.layers::Conv1D.new(3, 2, strides: 2) },
      "a convolution whose margin changes the length" => -> { TensorStream.layers::Conv1D.new(3, 2, padding: 2) }
    }.each do |kind, window|
      it "is refused on the left by #{kind}" do
        net = sequential(embedding, window.call, layers::GlobalAvgPool.new)

        expect { outputs(net, [[0, 1, 2, 3, 4]]) }.to raise_error(/takes padding only after the real steps/)
      end
    end

    %i[valid same causal].each do |padding|
      it "changes nothing on the left for a #{padding} convolution" do
        net = sequential(embedding, layers::Conv1D.new(2, 3, padding:), layers::GlobalAvgPool.new)
        plain, padded = outputs(net, [[3, 1, 4, 1]], [[0, 0, 3, 1, 4, 1, 0]])

        expect(padded).to be_near(plain)
      end
    end

    it "is refused between the steps of a convolution" do
      net = sequential(embedding, layers::Conv1D.new(2, 3, padding: :same))

      expect { outputs(net, [[3, 0, 4]]) }.to raise_error(/not between them/)
    end

    it "gives NaN in an export where a run would refuse it, and lets the export take any length" do
      own = trainer(sequential(embedding, layers::MaxPool1D.new, layers::GlobalAvgPool.new), :mse)
      model = exported(own, example: [[1, 2, 3, 4]])
      right, left = model.predict({input: [[1, 2, 3, 4, 0], [0, 1, 2, 3, 4]]})["output"]

      expect(right).to be_near(own.predict([[1, 2, 3, 4]]).first)
      expect(left).to all(be_nan)
    end

    it "stays out of a batch norm's statistics" do
      net = sequential(embedding, layers::BatchNorm.new, layers::GlobalMaxPool.new)
      plain, padded = outputs(net, [[3, 1, 4]], [[3, 1, 4, 0, 0]], training: true)

      expect(padded).to be_near(plain)
    end

    it "is refused after an op that moves the steps" do
      net = sequential(embedding, ->(steps) { tf.transpose(steps, [0, 2, 1]) }, layers::GlobalAvgPool.new)

      expect { net.call([[1, 0]]) }.to refusal("GlobalAvgPool at 2 cannot tell which steps are padding", "transpose")
    end

    it "passes through such an op if your layer gives the result its mask" do
      shift = custom_layer { |steps| with_mask(steps[0.., 1..], mask_of(steps)[0.., 1..]) }
      plain, padded = outputs(sequential(embedding, shift, layers::GlobalAvgPool.new), [[3, 1, 4]], [[3, 1, 4, 0]])

      expect(padded).to be_near(plain)
    end

    it "leaves the graph fit for a Saver" do
      outputs(sequential(embedding, layers::GlobalAvgPool.new), [[1, 0]])
      tf.train.Saver.save(tf.session, folder)

      expect(File).to exist(scratch("model.yaml"))
    end
  end

  describe "that holds NaN beyond lengths:" do
    def result_and_gradients(layer, filler:)
      result = layer.call(tf.constant([[[1.0, 2.0], [3.0, 1.0], [filler, filler]]]), lengths: [2])
      [result, *tf.gradients(tf.reduce_sum(result), layer.variables)]
    end

    def expect_nan_ignored(layer)
      with_zeros = result_and_gradients(layer, filler: 0.0)
      with_nan = result_and_gradients(layer, filler: nan)
      initialize_variables

      expect(tf.session.run(with_nan)).to eq(tf.session.run(with_zeros))
    end

    it "reaches neither the result nor the gradients of an LSTM" do
      expect_nan_ignored(layers::LSTM.new(2, return_sequences: true))
    end

    it "reaches neither the result nor the gradients of a GRU in reverse" do
      expect_nan_ignored(layers::GRU.new(2, reverse: true))
    end

    it "reaches neither the result nor the gradients of attention" do
      expect_nan_ignored(layers::MultiHeadAttention.new(1))
    end
  end
end
