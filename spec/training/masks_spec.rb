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
    layers = TensorStreamRs::Layers
    {
      "an LSTM" => -> { [layers::LSTM.new(3)] },
      "stacked GRUs, one in reverse" => -> { [layers::GRU.new(3, return_sequences: true, reverse: true), layers::GRU.new(2)] },
      "a mean after a dense layer" => -> { [layers::Dense.new(3, activation: :gelu), layers::LayerNorm.new, layers::GlobalAvgPool.new] },
      "a maximum" => -> { [layers::GlobalMaxPool.new] },
      "attention" => -> { [layers::MultiHeadAttention.new(2), layers::GlobalAvgPool.new] },
      "a convolution that keeps the length" => -> { [layers::Conv1D.new(2, 3, padding: :same), layers::GlobalAvgPool.new] },
      "a convolution with strides" => -> { [layers::Conv1D.new(2, 3, strides: 2, padding: 1), layers::GlobalAvgPool.new] },
      "a dilated convolution and a pool" => -> { [layers::Conv1D.new(2, 2, dilation: 2), layers::MaxPool1D.new, layers::GlobalAvgPool.new] },
      "your own arithmetic" => -> { [->(steps) { TensorStream.concat([steps * 2 + 1, steps], 2) }, layers::GlobalAvgPool.new] }
    }.each do |kind, tail|
      it "changes nothing for #{kind}" do
        plain, padded = outputs(sequential(embedding, tail.call), [[3, 1, 4, 1, 5]], [[3, 1, 4, 1, 5, 0, 0, 0]])

        expect(padded).to be_near(plain)
      end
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
    {"an LSTM" => -> { TensorStream.layers::LSTM.new(2, return_sequences: true) },
     "a GRU in reverse" => -> { TensorStream.layers::GRU.new(2, reverse: true) },
     "attention" => -> { TensorStream.layers::MultiHeadAttention.new(1) }}.each do |kind, make|
      it "reaches neither the result nor the gradients of #{kind}" do
        layer = make.call
        with_zeros, with_nan = [0.0, nan].map do |filler|
          result = layer.call(tf.constant([[[1.0, 2.0], [3.0, 1.0], [filler, filler]]]), lengths: [2])
          [result, *tf.gradients(tf.reduce_sum(result), layer.variables)]
        end
        tf.global_variables_initializer.run

        expect(tf.session.run(with_nan)).to eq(tf.session.run(with_zeros))
      end
    end
  end
end
