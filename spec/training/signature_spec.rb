# frozen_string_literal: true

require_relative "helpers"

RSpec.describe "a Trainer's inputs" do
  include_context "with trainers"

  let(:fixed_line) { trainer(exact_line, :mse, optimizer: sgd(0.0)) }

  # The shape of a row of the exported input, with nil where any length will do.
  def input_shape(own)
    _batch, *lengths = exported(own).inputs.first[:shape]
    lengths.map { |length| length if length.is_a?(Integer) }
  end

  it "still take fractions in an export after a prediction on whole numbers" do
    fit(fixed_line, x, line)
    fixed_line.predict([[1, 0]])

    expect(exported(fixed_line).predict({input: [[0.9, 0.1]]})["output"]).to be_near([[1.7]])
  end

  it "take fractions in an export after a fit on whole numbers" do
    fit(fixed_line, [[1, 0]], [2.0])

    expect(exported(fixed_line).predict({input: [[0.9, 0.1]]})["output"]).to be_near([[1.7]])
  end

  it "are divided as floats in a prediction on whole numbers, if they were in the fit" do
    own = trainer(sequential(->(rows) { rows / 2 }, exact_line), :mse, optimizer: sgd(0.0))
    fit(own, x, line)

    expect(own.predict([[1, 0]])).to eq([[1.0]])
  end

  it "are widened, so that arithmetic on pixels does not wrap" do
    pixels = TensorStreamRs::Tensor.new([[0, 100, 255]], dtype: :uint8)
    own = trainer(sequential(->(rows) { (rows - 128) * 2 / 256.0 }), :mse)

    expect(own.predict(pixels)).to be_near([[-1, -28 / 128.0, 127 / 128.0]])
  end

  describe "that are integers, and are divided" do
    {
      "by an Integer" => ->(rows) { rows / 255 },
      "after a product that stays an integer" => ->(rows) { rows * 2.0 / 255 },
      "and then reshaped" => ->(rows) { TensorStream.reshape(rows / 255 - 1, [-1, 2]) }
    }.each do |how, scale|
      it "#{how} are refused as floats" do
        expect { fit(trainer(sequential(scale, dense(1)), :mse), [[100, 200]], [0.0]) }.to refusal("x / 255.0")
      end
    end

    it "with floor_div are rounded down" do
      net = sequential(->(rows) { tf.floor_div(rows, 100) }, exact_line)

      expect(trainer(net, :mse).predict([[350, 150]])).to eq([[5.0]])
    end

    it "may index an Embedding" do
      embedding = layers::Embedding.new(2, 1).load_weights({"embeddings" => [[5.0], [7.0]]})

      expect(trainer(sequential(->(ids) { ids / 10 }, embedding), :mse).predict([9, 19])).to eq([[5.0], [7.0]])
    end

    it "by way of their shape alone are taken" do
      net = sequential(->(rows) { tf.cast(rows, :float32) * tf.cast(tf.shape(rows)[1] / 2, :float32) })

      expect(trainer(net, :mse).predict([[1, 2, 3, 4, 5]])).to eq([[2.0, 4.0, 6.0, 8.0, 10.0]])
    end

    it "by a model file are taken" do
      ids = tf.placeholder(:int32, [nil, 1])
      TensorStreamRs.export_onnx(scratch("tens.onnx"), inputs: {ids:}, outputs: {tens: tf.cast(ids / 10, :float32)})

      expect(trainer(layers::Imported.new(scratch("tens.onnx")), :mse).predict([[25]])).to eq([[2.0]])
    end
  end

  it "keep their type for convert_image_dtype, which scales by it" do
    pixels = TensorStreamRs::Tensor.new([[0, 255]], dtype: :uint8)
    own = trainer(sequential(->(rows) { tf.image.convert_image_dtype(rows, :float32) }), :mse)

    expect(own.predict(pixels)).to be_near([[0, 1]])
  end

  it "refuse fractions where the net takes ids" do
    own = trainer(sequential(layers::Embedding.new(5, 1), layers::GlobalAvgPool.new), :mse)
    fit(own, [[1, 2]], [0.0])

    expect { own.predict([[1.5, 2]]) }.to refusal("x has values that are not int32")
  end

  it "refuse rows of another rank" do
    fit(fixed_line, x, line)

    expect { fixed_line.predict([x]) }
      .to refusal("x has rows of shape [64, 2], but the net was fitted on rows of shape [2]")
  end

  describe "in a Hash" do
    let(:reader) do
      kind = Class.new(layers::Layer) do
        def initialize
          @words = TensorStream.layers::Embedding.new(5, 2)
          @lstm = TensorStream.layers::LSTM.new(1)
        end

        def call(ids:, lengths: nil) = @lstm.call(@words.call(ids), lengths:)
      end
      own = trainer(kind.new, :mse)
      fit(own, {ids: [[1, 2, 0]], lengths: [2]}, [1.0])
      own
    end

    it "refuse a misspelt optional keyword" do
      expect { reader.predict({ids: [[1, 2, 0]], length: [2]}) }.to refusal("x has the keys :ids, :length")
    end

    it "may leave an optional keyword out" do
      expect(reader.predict({ids: [[1, 2]]})).to be_near(reader.predict({ids: [[1, 2, 0]], lengths: [2]}))
    end

    it "reach the net in the order and the spelling of the fit" do
      joined = custom_layer(line: exact_line) { |inputs| @line.call(TensorStream.concat(inputs.values, 1)) }
      own = trainer(joined, :mse, optimizer: sgd(0.0))
      fit(own, {a: [[1.0]], b: [[1.0]]}, [0.0])

      expect(own.predict({"b" => [[0.0]], "a" => [[1.0]]})).to eq([[2.0]])
    end

    it "export with lengths that change together" do
      masked = custom_layer(dense: dense(1)) do |inputs|
        @dense.call(TensorStream.reduce_sum(inputs[:values] * inputs[:mask], 1, keepdims: true))
      end
      own = trainer(masked, :mse)
      fit(own, {values: [[1.0, 2.0]], mask: [[1.0, 0.0]]}, [0.0])
      longer = {values: [[1.0, 2.0, 3.0]], mask: [[1.0, 0.0, 1.0]]}

      expect(exported(own).predict(longer)["output"]).to be_near(own.predict(longer))
    end
  end

  describe "in an export" do
    it "take any length of text, though the fit had one" do
      own = trainer(sequential(layers::Embedding.new(5, 2, mask_zero: true), layers::LSTM.new(1)), :mse)
      fit(own, [[1, 2, 3]], [1.0])

      expect(exported(own).predict({input: [[1, 2]]})["output"]).to be_near(own.predict([[1, 2]]))
    end

    it "take any size of image, but only their own channels" do
      own = trainer(sequential(layers::Conv2D.new(2, 3), layers::GlobalAvgPool.new), :sparse_cross_entropy)
      fit(own, TensorStreamRs::Tensor.new(shape: [1, 4, 4, 3]), [0])

      expect(input_shape(own)).to eq([nil, nil, 3])
    end

    it "keep the lengths that a reshape would mix up" do
      own = trainer(sequential(->(rows) { tf.reshape(rows, [-1, 4]) }, dense(1)), :mse)
      fit(own, [[[1.0, 2.0], [3.0, 4.0]]], [0.0])

      expect(input_shape(own)).to eq([2, 2])
    end

    it "keep a length that the net reads as a Ruby number" do
      mean = ->(rows) { tf.reduce_sum(rows, 1, keepdims: true) / (rows.shape[1].value || 1) }
      own = trainer(sequential(mean, dense(1)), :mse)
      fit(own, x, line)

      expect(input_shape(own)).to eq([2])
    end
  end
end
