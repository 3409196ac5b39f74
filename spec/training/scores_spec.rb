# frozen_string_literal: true

require_relative "helpers"

RSpec.describe "a Trainer's scores" do
  include_context "with trainers"

  def sigmoid(logit) = 1 / (1 + Math.exp(-logit))

  describe "behind a last activation" do
    let(:logits) { [[-2.0], [0.3], [-0.2], [90.0]] }
    let(:labels) { [0, 1, 1, 0] }
    let(:by_hand) do
      losses = [-Math.log(1 - sigmoid(-2)), -Math.log(sigmoid(0.3)), -Math.log(sigmoid(-0.2)), 90]
      {loss: losses.sum / 4, accuracy: 0.5}
    end

    def binary_scores(*net, inputs: logits)
      trainer(sequential(net), :binary_cross_entropy, metrics: [:accuracy]).evaluate(inputs, labels)
    end

    it "undo a sigmoid that is flattened" do
      expect(binary_scores(:sigmoid, layers::Flatten.new)).to be_near(by_hand)
    end

    it "undo a sigmoid that is sliced" do
      expect(binary_scores(:sigmoid, ->(rows) { rows[0.., 0] })).to be_near(by_hand)
    end

    it "undo the sigmoid of a Conv1D" do
      convolution = layers::Conv1D.new(1, 1, activation: :sigmoid)
      convolution.load_weights({"kernel" => [[[1.0]]], "bias" => [0.0]})

      expect(binary_scores(convolution, inputs: logits.zip)).to be_near(by_hand)
    end

    it "undo a softmax of which the last step is picked" do
      own = trainer(sequential(:softmax, ->(steps) { steps[0.., -1] }), :sparse_cross_entropy)

      expect(own.evaluate([[[0.0, 0.0], [0.0, 200.0]]], [0])).to eq(loss: 200.0)
    end

    it "do not mistake a gate's sigmoid for a last activation" do
      expect(binary_scores(->(rows) { rows * tf.sigmoid(rows + 200) })).to be_near(by_hand)
    end

    it "are refused for a mean of probabilities" do
      expect { binary_scores(:sigmoid, layers::GlobalAvgPool.new, inputs: logits.zip) }
        .to refusal("cannot undo the sigmoid")
    end

    it "are refused for dropout after a sigmoid" do
      own = trainer(sequential(dense(1, activation: :sigmoid), layers::Dropout.new(0.5)), :binary_cross_entropy)

      expect { fit(own, x, sides) }.to refusal("cannot undo the sigmoid")
    end

    it "are refused for a softmax along another axis" do
      own = trainer(sequential(->(steps) { tf.nn.softmax(steps, 1) }), :sparse_cross_entropy)

      expect { own.evaluate([[[0.0, 1.0], [2.0, 3.0]]], [[0, 1]]) }.to refusal("cannot undo the softmax")
    end

    it "are refused for a softmax with :binary_cross_entropy" do
      own = trainer(dense(2, activation: :softmax), :binary_cross_entropy)

      expect { fit(own, x, sides.map { |side| [1 - side, side] }) }
        .to refusal("the net ends in a softmax, which does not suit")
    end

    it "put the edge between two classes at one half for a lambda loss too" do
      squared_error = ->(y, outputs) { tf.square(outputs - y) }
      own = trainer(sequential(:sigmoid, layers::Flatten.new), squared_error, metrics: [:accuracy])

      expect(own.evaluate([[-2.0], [0.3]], [0.0, 1.0])).to include(accuracy: 1.0)
    end
  end

  describe "of a lambda" do
    it "pair labels [n] with outputs [n, 1] in a loss" do
      own = trainer(dense(1), ->(y, outputs) { tf.square(outputs - y) })
      fit(own, x, line, epochs: 100)

      expect(own.predict([[1.0, 0.0], [0.0, 1.0]])).to be_near([[2], [-1]], 0.05)
    end

    it "pair them in a metric" do
      own = trainer(exact_line, :mse, metrics: {gap: ->(y, outputs) { tf.abs(outputs - y) }})

      expect(own.evaluate(x, line)[:gap]).to be < 1e-6
    end

    it "pair labels [n, 1] with outputs [n]" do
      log_error = ->(y, outputs) { tf.abs(tf.log(y + 2) - tf.log(outputs + 2)) }
      own = trainer(sequential(exact_line, ->(rows) { rows[0.., 0] }), log_error)

      expect(own.evaluate(x, line.zip)[:loss]).to be < 1e-6
    end

    it "leave the shapes alone if it pairs them itself" do
      own = trainer(exact_line, ->(y, outputs) { tf.abs(outputs[0.., 0] - y) })

      expect(own.evaluate(x, line)[:loss]).to be < 1e-6
    end

    it "are refused if it broadcasts a label over several outputs" do
      own = trainer(identity, ->(y, outputs) { tf.square(outputs - y) })

      expect { own.evaluate([[1.0, 2.0], [3.0, 4.0]], [1.0, 2.0]) }
        .to refusal("the loss broadcasts labels against outputs, in shapes [nil, 2] and [nil]")
    end

    it "let it add an axis on purpose" do
      own = trainer(identity, ->(y, outputs) { outputs - y[0.., nil] })

      expect(own.evaluate([[1.0, 2.0], [3.0, 4.0]], [1.0, 2.0])).to eq(loss: 1.0)
    end
  end

  it "take a sequence of one step, where the outputs' length is not known" do
    own = trainer(layers::Embedding.new(3, 2), :sparse_cross_entropy)
    alone = own.evaluate([[1]], [[0]])
    hide_length = ->(scores) { tf.reshape(scores, [tf.shape(scores)[0], -1, 2]) }
    any_length = trainer(sequential(own.net, hide_length), :sparse_cross_entropy)

    expect(any_length.evaluate([[1]], [[0]])).to eq(alone)
  end

  it "are refused for the mae of class scores" do
    expect { trainer(identity, :sparse_cross_entropy, metrics: [:mae]).evaluate([[0.0, 0.0], [1.0, 1.0]], [0, 1]) }
      .to refusal("mae compares each output with a label")
  end

  it "are refused for the accuracy of a regression" do
    expect { trainer(identity, :mse, metrics: [:accuracy]).evaluate([[2.0]], [3.0]) }
      .to refusal("accuracy takes labels from 0 to 1")
  end

  it "give a collapsed net the top-5 accuracy of guessing" do
    own = trainer(identity, :sparse_cross_entropy, metrics: [:top_5_accuracy])

    expect(own.evaluate([[0.0] * 20] * 3, [0, 1, 19])).to include(top_5_accuracy: 0.25)
  end

  describe "of data with a NaN" do
    it "are refused, and the row is named" do
      own = trainer(dense(1), :binary_cross_entropy, metrics: %i[accuracy auc])

      expect { own.evaluate([*x, [nan, 1.0]], [*sides, 0], batch_size: 10) }
        .to refusal("the loss is NaN: x holds a NaN or an infinity in row 64")
    end

    it "give a row no class" do
      expect { trainer(dense(2), :sparse_cross_entropy).classify([[1.0, 0.0], [nan, 0.0]]) }.to refusal("row 1 are NaN")
      expect { trainer(dense(1), :binary_cross_entropy).classify([[nan, 0.0]]) }.to refusal("row 0 are NaN")
    end

    it "are refused even if a lambda hides it from the loss" do
      own = trainer(identity, ->(y, _outputs) { y * 0.0 }, metrics: [:accuracy])

      expect { own.evaluate([[nan]], [0.0]) }.to refusal("x holds a NaN")
    end

    it "stop a fit before its first step, if that is the validation" do
      own = trainer(exact_line, :mse)

      expect { fit(own, x, sides, epochs: 9, validation: [[*x, [nan, 1.0]], [*line, 0.0]], early_stopping: 3) }
        .to refusal("the validation's x holds a NaN or an infinity in row 64")
      expect(own.predict([[1.0, 0.0]])).to eq([[2.0]])
    end

    it "stop a fit before its first step, if that is a label" do
      expect { fit(trainer(dense(1), :mse), x, [*line.drop(1), nan]) }.to refusal("y has the label NaN in row 63")
    end
  end

  # The confusion matrix of these has the rows [2, 1, 0, 0], [0, 1, 1, 0], [1, 0, 0, 0] and [0, 0, 0, 0].
  it "average precision, recall and F1 over the classes that occur" do
    guesses = [0, 0, 1, 1, 2, 0].map { |guess| Array.new(4) { |number| (number == guess) ? 1.0 : 0.0 } }
    own = trainer(identity, :sparse_cross_entropy, metrics: %i[precision recall f1 macro_f1 weighted_f1])
    macro = (2 / 3.0 + 0.5 + 0) / 3
    weighted_f1 = (3 * 2 / 3.0 + 2 * 0.5) / 6
    scores = own.evaluate(guesses, [0, 0, 0, 1, 1, 2], batch_size: 4)

    expect(scores.except(:loss)).to be_near({precision: macro, recall: macro, f1: macro, macro_f1: macro, weighted_f1:})
  end

  describe "with sample_weights:" do
    it "count a row as often as its weight says, in every metric" do
      metrics = [:accuracy, :auc, :f1, :macro_f1, :mae, {output: ->(_y, outputs) { outputs }}]
      own = trainer(identity, :binary_cross_entropy, metrics:)
      weighted = own.evaluate([[-1.0], [0.5], [2.0], [1.0]], [0, 1, 0, 1], sample_weights: [3, 1, 2, 0])
      repeated = own.evaluate([[-1.0], [-1.0], [-1.0], [0.5], [2.0], [2.0]], [0, 0, 0, 1, 0, 0])

      expect(weighted.except(:loss)).to be_near(repeated.except(:loss))
    end

    it "scale each row's loss and its gradient, as Keras does" do
      net = dense(1, bias: false).load_weights({"kernel" => [[1.0]]})
      rows = [[1.0], [2.0]]
      targets = [0.0, 0.0]
      sample_weights = [3.0, 0.5]
      history = fit(trainer(net, :mse, optimizer: sgd(0.1)), [[rows, targets, sample_weights]])

      expect(history.first[:loss]).to be_near((3 * 1 + 0.5 * 4) / 2)
      expect(net.weights["kernel"].to_a).to be_near([[1 - 0.1 * (3 * 2 + 0.5 * 8) / 2]])
    end

    it "are refused if one is negative" do
      expect { fit(trainer(dense(1), :mse), [[1.0]], [0.0], sample_weights: [-1]) }.to refusal("it has the weight -1.0")
    end

    it "are refused for a loss that gives one value for the batch" do
      own = trainer(dense(1), ->(y, outputs) { tf.reduce_mean(tf.square(outputs - y)) })

      expect { fit(own, [[1.0]], [0.0], sample_weights: [1]) }
        .to refusal("sample_weights needs a loss and metrics with values of shape [nil]")
    end
  end

  describe "with ignore_label:" do
    let(:steps) { x.first(12).each_slice(3).to_a }
    let(:tags) { [[0, 1, -100], [-100, -100, -100], [1, -100, -100], [0, 0, 1]] }
    let(:kept) { steps.flatten(1).zip(tags.flatten).reject { |_, tag| tag == -100 }.transpose }

    def tagger(**options)
      trainer(dense(2), :sparse_cross_entropy, metrics: %i[accuracy f1 auc], optimizer: sgd(0.5), **options)
    end

    it "are those of the other labels alone, in batches of any size" do
      expect(tagger(ignore_label: -100).evaluate(steps, tags, batch_size: 1)).to be_near(tagger.evaluate(*kept))
    end

    [[4, 1], [1, 4]].each do |batch_size, accumulate|
      it "train as the other labels alone do, with #{accumulate} batches in a step" do
        history = fit(tagger(ignore_label: -100, accumulate:), steps, tags, epochs: 3, batch_size:)

        expect(history).to be_near(fit(tagger, *kept, epochs: 3))
      end
    end

    it "skip the missing targets of a regression" do
      own = trainer(identity, :mse, ignore_label: nan)

      expect(own.evaluate([[1.0, 2.0], [3.0, 4.0]], [[0.0, nan], [nan, 1.0]])).to eq(loss: 5.0)
    end
  end

  it "skip the steps that mask_zero: marks" do
    net = sequential(layers::Embedding.new(5, 2, mask_zero: true), dense(1), ->(steps) { tf.squeeze(steps, [2]) })
    own = trainer(net, :mse)

    expect(own.evaluate([[1, 2, 0]], [[1.0, 2.0, 50.0]])).to be_near(own.evaluate([[1, 2]], [[1.0, 2.0]]))
  end

  describe "of several outputs" do
    let(:net) do
      custom_layer(side: dense(2), height: dense(1)) { |rows| {side: @side.call(rows), height: @height.call(rows)} }
    end
    let(:losses) { {side: :sparse_cross_entropy, height: :mse} }
    let(:y) { {side: sides.map { |side| %w[under over][side] }, height: line} }
    let(:own) { trainer(net, losses, loss_weights: {height: 0.5}, metrics: {side: [:accuracy], height: :mae}) }

    it "are named for their outputs" do
      expect(fit(own, x, y).first.keys).to eq(%i[epoch loss side_loss side_accuracy height_loss height_mae])
    end

    it "add up to the loss by their weights" do
      scores = fit(own, x, y).first

      expect(scores[:loss]).to be_near(scores[:side_loss] + 0.5 * scores[:height_loss])
    end

    it "train each output by its own loss" do
      fit(own, x, y, epochs: 60, validation: 0.25, early_stopping: {patience: 60, monitor: :val_height_mae})

      expect(own.classify([[0.9, 0.1]])).to eq(side: ["over"])
      expect(own.predict([[1.0, 0.0]])[:height]).to be_near([[2.0]], 0.05)
    end

    it "scale each gradient by its weight" do
      pair = custom_layer(line: exact_line) do |rows|
        height = @line.call(rows)
        {a: height, b: height}
      end
      weighted = trainer(pair, {a: :mse, b: :mae}, loss_weights: {a: 0.25, b: 3}, optimizer: sgd(1.0))
      fit(weighted, [[0.0, 0.0]], {a: [-2.0], b: [1.0]})

      expect(pair.weights["line/bias"].to_a).to be_near([-(0.25 * 4 - 3)])
    end

    it "are refused for labels that no loss reads" do
      expect { fit(own, x, y.merge(width: line)) }.to refusal("y has :width, but there is no loss for that output")
    end

    it "are refused for a loss with no output" do
      expect { fit(trainer(net, {sied: :mse}), x, {sied: line}) }
        .to refusal("there is a loss for :sied, but the net gives :side, :height")
    end
  end

  it "gives a lambda its labels as a column if its op refuses a vector" do
    loss = ->(y, logits) { tf.nn.sigmoid_cross_entropy_with_logits(labels: tf.cast(y, :float32), logits:) }
    wanted = (Math.log(1 + Math.exp(-2.0)) + Math.log(1 + Math.exp(0.5))) / 2

    expect(trainer(identity, loss).evaluate([[-2.0], [-0.5]], [0, 1])[:loss]).to be_near(wanted)
  end

  it "pools all the labels of a multi-label output for :f1, and averages their scores for :macro_f1" do
    own = trainer(identity, :binary_cross_entropy, metrics: %i[f1 macro_f1])
    scores = own.evaluate([[1.0, 1, -1], [1, -1, -1], [-1, 1, -1]], [[1, 1, 1], [1, 0, 0], [0, 0, 0]])

    # Of 4 true and 4 predicted labels, 3 are hits. The labels' own scores are 1, 2/3 and 0.
    expect(scores.slice(:f1, :macro_f1)).to be_near({f1: 0.75, macro_f1: 5 / 9.0})
  end
end
