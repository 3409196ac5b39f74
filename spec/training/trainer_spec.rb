# frozen_string_literal: true

require "numo/narray"
require_relative "helpers"

RSpec.describe TensorStreamRs::Trainer do
  include_context "with trainers"

  let(:net) { new_net }
  let(:x) do
    random = Random.new(1)
    Array.new(60) { [random.rand(-1.0..1.0), random.rand(-1.0..1.0)] }
  end
  let(:y) { sides }
  let(:batches) { x.each_slice(32).zip(y.each_slice(32)) }

  def new_net = sequential(dense(8, activation: :relu), layers::Dropout.new(0.2), dense(2))

  def trainer(model = net, **options)
    described_class.new(model, loss: :sparse_cross_entropy, optimizer: adam(0.05), seed: 1, **options)
  end

  describe "after a fit" do
    let(:own) { trainer(metrics: [:accuracy]) }
    let!(:last_epoch) { fit(own, x, y, epochs: 20, validation: [x, y]).last }

    it "has learnt" do
      expect(last_epoch).to match(
        epoch: 20,
        loss: be < 0.3,
        accuracy: be > 0.8,
        val_loss: be < 0.2,
        val_accuracy: be > 0.9
      )
    end

    it "evaluates as it validated, in batches of any size" do
      expect(own.evaluate(x, y, batch_size: 7))
        .to match(loss: be_within(1e-6).of(last_epoch[:val_loss]), accuracy: last_epoch[:val_accuracy])
    end

    it "exports what it predicts" do
      outputs = exported(own).predict({input: x}, as: :tensor)

      expect(outputs["output"]).to be_allclose(own.predict(x, as: :tensor), atol: 1e-6)
    end

    it "leaves the default graph alone" do
      own.evaluate(x, y)
      own.predict(x)
      exported(own).predict({input: x})

      expect(tf.get_default_graph.nodes).to be_empty
    end
  end

  describe "learns the same weights as from Arrays" do
    let(:from_arrays) { weights_from(x, y) }

    def weights_from(*data, seed: 1)
      own = trainer(new_net, seed:)
      fit(own, *data, epochs: 2, shuffle: false)
      own.net.weights
    end

    it "from Tensors" do
      expect(weights_from(TensorStreamRs::Tensor.new(x), TensorStreamRs::Tensor.new(y))).to eq(from_arrays)
    end

    it "from Numo's arrays" do
      expect(weights_from(Numo::DFloat[*x], Numo::Int64[*y])).to eq(from_arrays)
    end

    it "from labels in a column of floats" do
      expect(weights_from(x, y.map { |label| [label.to_f] })).to eq(from_arrays)
    end

    it "from an Array of batches" do
      expect(weights_from(batches)).to eq(from_arrays)
    end

    it "from a lazy Enumerable of batches" do
      expect(weights_from(batches.lazy)).to eq(from_arrays)
    end

    it "from a lambda that gives batches" do
      expect(weights_from(->(_random) { batches })).to eq(from_arrays)
    end

    it "but not with another seed" do
      expect(weights_from(x, y, seed: 2)).not_to eq(from_arrays)
    end
  end

  it "takes floats after integers, and sequences of any length" do
    own = trainer(sequential(layers::GRU.new(3), dense(2)))
    growing_batches = (1..4).map do |steps|
      sequence = [[1]] * steps
      [[sequence], [0]]
    end
    fit(own, growing_batches)

    expect(own.predict([[[1.5]] * 9])).not_to eq(own.predict([[[1]] * 9]))
  end

  describe "with a Hash of inputs" do
    let(:inputs) { {a: x.map { |row| row.first(1) }, b: x.map { |row| row.last(1) }} }

    shared_examples "a net of two inputs" do
      it "trains it, and then names a missing input" do
        own = trainer(metrics: [:accuracy])

        expect(fit(own, inputs, y, epochs: 30).last[:accuracy]).to be > 0.9
        expect { own.predict(inputs.slice(:a)) }
          .to raise_error(TensorStream::ValueError, /x has no (:b|"b"), which the net reads; it has :a/)
      end
    end

    context "when the net indexes it" do
      let(:net) { custom_layer(dense: dense(2)) { |all| @dense.call(all[:a] - all["b"]) } }

      it_behaves_like "a net of two inputs"
    end

    context "when the net fetches from it" do
      let(:net) { custom_layer(dense: dense(2)) { |all| @dense.call(all.fetch(:a) - all.fetch(:b)) } }

      it_behaves_like "a net of two inputs"
    end

    context "when the net has keywords" do
      let(:net) { custom_layer(dense: dense(2)) { |a:, b:| @dense.call(a - b) } }

      it_behaves_like "a net of two inputs"
    end
  end

  describe "has scikit-learn's metrics, across batches," do
    let(:logits) { [-2.0, 0.5, 0.5, 1.0, -0.1, 3.0, -1.0] }
    let(:labels) { [0, 0, 1, 1, 1, 0, 0] }
    let(:wanted) { {accuracy: 4 / 7.0, auc: 7.5 / 12, precision: 0.5, recall: 2 / 3.0, f1: 4 / 7.0} }

    it "for one output" do
      own = trainer(identity, loss: :binary_cross_entropy, metrics: wanted.keys)

      expect(own.evaluate(logits.zip, labels, batch_size: 3).except(:loss)).to be_near(wanted, 1e-9)
    end

    it "for two outputs" do
      own = trainer(identity, metrics: wanted.keys)
      outputs = logits.map { |logit| [0, logit] }

      expect(own.evaluate(outputs, labels, batch_size: 3).except(:loss)).to be_near(wanted, 1e-9)
    end
  end

  it "has the top-5 accuracy" do
    own = trainer(identity, metrics: [:top_5_accuracy])
    rising = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0]

    expect(own.evaluate([rising] * 4, [0, 1, 2, 6])).to include(top_5_accuracy: 0.5)
  end

  it "takes lambdas for the loss and for metrics" do
    loss = ->(labels, outputs) { tf.reduce_mean(tf.abs(labels - outputs)) }
    bias = ->(labels, outputs) { tf.reduce_mean(outputs - labels) }
    own = trainer(identity, loss:, metrics: [:mae, :mse, :rmse, {bias:}])
    scores = own.evaluate([[1.0], [2.0], [6.0]], [[0.0], [4.0], [4.0]], batch_size: 2)

    expect(scores).to eq(loss: 5 / 3.0, mae: 5 / 3.0, mse: 3.0, rmse: Math.sqrt(3), bias: 1 / 3.0)
  end

  it "undoes a last softmax" do
    expect(trainer(layers::Activation.new(:softmax)).evaluate([[0.0, 200.0]], [0])).to eq(loss: 200.0)
  end

  it "warms up, and then follows its schedule" do
    # The gradient is always -1, so each step adds its learning rate to the bias.
    offset = custom_layer { |rows| rows + weight(:bias, [], initializer: TensorStream.zeros_initializer) }
    optimizer = tf.train.MomentumOptimizer(8.0, 0.0)
    own = trainer(offset, loss: ->(_y, outputs) { -outputs }, optimizer:, warmup: 2, schedule: :linear)
    biases = []
    fit(own, [0.0], [0.0], epochs: 6) { biases << offset.weights["bias"].to_a }

    expect(biases).to eq([4, 12, 20, 26, 30, 32])
  end

  it "stops early, with the best weights" do
    own = trainer
    opposite = y.map { |label| 1 - label }
    history = fit(own, x, y, epochs: 30, validation: [x, opposite], early_stopping: 2)
    best = history.min_by { |scores| scores[:val_loss] }

    expect(history.size).to eq(best[:epoch] + 2)
    expect(own.evaluate(x, opposite, batch_size: 32)[:loss]).to eq(best[:val_loss])
  end

  it "stops when its block says so" do
    history = fit(trainer, x, y, epochs: 9) { |epoch, scores| :stop if epoch == 2 && scores.key?(:loss) }

    expect(history.size).to eq(2)
  end

  it "trains only what is not frozen, and shares a net with another trainer" do
    first = trainer
    fit(first, x, y)
    before = net.weights
    net[0].trainable = false
    second = trainer
    fit(second, x, y)
    changed = net.weights.reject { |name, value| value == before[name] }

    expect(changed.keys).to eq(%w[2/kernel 2/bias])
    expect(first.predict(x)).to eq(second.predict(x))
  end

  it "prints a line for each epoch" do
    expect { trainer.fit(x, y) }.to output(%r{\Aepoch 1/1  loss \d\.\d{4}  \d+\.\d s\n\z}).to_stdout
  end

  it "prints a bar on a terminal" do
    expect do
      allow($stdout).to receive(:tty?).and_return(true)
      trainer.fit(x, y)
    end.to output(%r{\repoch 1/1 \[=+ +\] 1/2  loss}).to_stdout
  end

  it "stops at a loss that is not finite, and keeps the last good checkpoint" do
    poisoned = x.map { |row| [nan, row[1]] }
    epoch = 0
    source = lambda do |_random|
      epoch += 1
      rows = (epoch == 3) ? poisoned : x
      [[rows, y]]
    end
    expect { fit(trainer, source, epochs: 5, checkpoints: folder) }
      .to refusal("the loss is NaN at step 3, in epoch 3: x holds a NaN", "stays in #{folder}")

    history = fit(trainer(new_net), source, epochs: 5, checkpoints: folder)
    expect(history.size).to eq(5)
    expect(history.map { |scores| scores[:loss] }).to all(be_finite)
  end

  describe "refuses, before any step," do
    before do
      net.build([nil, 2])
      net.load_weights({"0/bias" => [0] * 8}, except: %w[0/kernel 2])
    end

    # A step would have moved the bias.
    after { expect(net[0].variables.last.eval).to all(eq(0)) }

    it "fewer labels than rows" do
      expect { fit(trainer, x, y.drop(1)) }.to refusal("x has 60 rows, but y has 59")
    end

    it "inputs with different numbers of rows" do
      expect { fit(trainer, {a: x, b: x.drop(2)}, y) }.to refusal("x[:a] has 60 rows, but x[:b] has 58")
    end

    it "a label beyond the classes" do
      expect { fit(trainer, x, y[...-1] + [2]) }
        .to refusal("y has the label 2 in row 59, but the net has 2 classes, so labels run from 0 to 1")
    end

    it "a label that is a fraction" do
      expect { fit(trainer, x, y.map { 0.5 }) }.to refusal("the label 0.5 in row 0")
    end

    it "a negative label in the validation" do
      expect { fit(trainer, x, y, validation: [x, y.map(&:-@)]) }.to refusal("the validation's y has the label -1")
    end

    it "too few labels in the validation" do
      expect { fit(trainer, x, y, validation: [x, [1]]) }.to refusal("validation: x has 60 rows, but y has 1")
    end

    it "validation rows of another width" do
      expect { fit(trainer, x, y, validation: [x.map { [1.0] }, y]) }.to refusal("this input needs [1, 8]")
    end

    it "a nil in a row" do
      expect { fit(trainer, x.map { |row| [row.first, nil] }, y) }.to refusal("cannot use x: row 0 has a nil")
    end

    it "rows of strings" do
      expect { fit(trainer, x.map { %w[a b] }, y) }.to refusal("cannot use x: it holds strings")
    end

    it "rows with no labels" do
      expect { fit(trainer, x) }.to refusal("y is missing")
    end

    it "no rows" do
      expect { fit(trainer, [], []) }.to refusal("x has no rows")
    end

    it "no batches" do
      expect { fit(trainer, [].each) }.to refusal("gave no batches")
    end

    it "labels whose shape does not suit the loss" do
      expect { fit(trainer(loss: :mse), x, y) }.to refusal("y has rows of shape [], but mse needs [2]")
    end

    it "a weight for a class that the net lacks" do
      expect { fit(trainer, x, y, class_weights: {2 => 1}) }.to refusal("classes from 0 to 1")
    end

    it "to monitor a validation that it lacks" do
      expect { fit(trainer, x, y, early_stopping: {patience: 1, monitor: :val_loss}) }
        .to refusal("cannot monitor val_loss")
    end

    it "a schedule for batches that it cannot count" do
      expect { fit(trainer(schedule: :cosine), batches.lazy.select(&:itself)) }.to refusal("steps_per_epoch")
    end

    it "an unknown loss" do
      expect { trainer(loss: :hinge) }.to refusal(":hinge is not a loss")
    end

    it "a learning rate from another graph" do
      expect { trainer(optimizer: adam(tf.constant(0.1))) }.to refusal("its own graph")
    end
  end
end
