# frozen_string_literal: true

require "numo/narray"
require "stringio"

RSpec.describe TensorStreamRs::Trainer do
  include_context "with files"

  layers = TensorStreamRs::Layers

  def tf = TensorStream

  def refusal(*texts) = raise_error(TensorStream::ValueError, a_string_including(*texts))

  def trainer(model = net, **options) = described_class.new(model, loss: :sparse_cross_entropy, optimizer: tf.train.AdamOptimizer(0.05), seed: 1, **options)

  def fit(one = trainer, *data, **options, &block) = one.fit(*(data.empty? ? [x, y] : data), verbose: false, **options, &block)

  define_method(:new_net) { layers::Sequential.new(layers::Dense.new(8, activation: :relu), layers::Dropout.new(0.2), layers::Dense.new(2)) }
  define_method(:identity) { layers::Activation.new(->(rows) { rows }) }

  let(:net) { new_net }
  let(:x) { Random.new(1).then { |random| Array.new(60) { [random.rand(-1.0..1.0), random.rand(-1.0..1.0)] } } }
  let(:y) { x.map { |a, b| (a > b) ? 1 : 0 } }
  let(:batches) { x.each_slice(32).zip(y.each_slice(32)) }

  it "learns, predicts and exports, and leaves the default graph alone" do
    one = trainer(metrics: [:accuracy])
    history = fit(one, epochs: 20, validation: [x, y])
    expect(history.last).to match(epoch: 20, loss: be < 0.3, accuracy: be > 0.8, val_loss: be < 0.2, val_accuracy: be > 0.9)
    expect(one.evaluate(x, y, batch_size: 7)).to match(loss: be_within(1e-6).of(history.last[:val_loss]), accuracy: history.last[:val_accuracy])
    one.export(scratch("a.onnx"))
    expect(TensorStreamRs::Model.load(scratch("a.onnx")).predict({input: x}, as: :tensor)["output"]).to be_allclose(one.predict(x, as: :tensor), atol: 1e-6)
    expect(tf.get_default_graph.nodes).to be_empty
  end

  it "gives the same weights for every form of the same data, and others for another seed" do
    forms = [[x, y], [TensorStreamRs::Tensor.new(x), TensorStreamRs::Tensor.new(y)], [Numo::DFloat[*x], Numo::Int64[*y]], [x, y.map { |label| [label.to_f] }], [batches], [batches.lazy], [->(_) { batches }]]
    weights = forms.map { |data| trainer(new_net).tap { |one| fit(one, *data, epochs: 2, shuffle: false) }.net.weights }
    expect(weights).to all(eq(weights.first))
    expect(trainer(seed: 2).tap { |one| fit(one, epochs: 2, shuffle: false) }.net.weights).not_to eq(weights.first)
  end

  it "takes floats after integers, and sequences of any length" do
    one = trainer(layers::Sequential.new(layers::GRU.new(3), layers::Dense.new(2)))
    fit(one, (1..4).map { |steps| [[[[1]] * steps], [0]] })
    expect(one.predict([[[1.5]] * 9])).not_to eq(one.predict([[[1]] * 9]))
  end

  describe "with a Hash of inputs" do
    let(:inputs) { {a: x.map { |row| row.first(1) }, b: x.map { |row| row.last(1) }} }

    {"indexes" => proc { def call(all) = @dense.call(all[:a] - all["b"]) }, "fetches" => proc { def call(all) = @dense.call(all.fetch(:a) - all.fetch(:b)) },
     "has keywords" => proc { def call(a:, b:) = @dense.call(a - b) }}.each do |style, body|
      it "trains a net that #{style}, and names a missing input" do
        one = trainer(Class.new(layers::Layer) { define_method(:initialize) { @dense = layers::Dense.new(2) } }.tap { |kind| kind.class_eval(&body) }.new, metrics: [:accuracy])
        expect(fit(one, inputs, y, epochs: 30).last[:accuracy]).to be > 0.9
        expect { one.predict(inputs.slice(:a)) }.to raise_error(TensorStream::ValueError, /x has no (:b|"b"), which the net reads; it has :a/)
      end
    end
  end

  it "has scikit-learn's metrics, across batches" do
    scores, labels = [-2.0, 0.5, 0.5, 1.0, -0.1, 3.0, -1.0], [0, 0, 1, 1, 1, 0, 0]
    want = {accuracy: 4 / 7.0, auc: 7.5 / 12, precision: 0.5, recall: 2 / 3.0, f1: 4 / 7.0}.transform_values { |value| be_within(1e-9).of(value) }
    expect(trainer(identity, loss: :binary_cross_entropy, metrics: want.keys).evaluate(scores.zip, labels, batch_size: 3)).to include(want)
    expect(trainer(identity, metrics: want.keys).evaluate(scores.map { |score| [0, score] }, labels, batch_size: 3)).to include(want)
    expect(trainer(identity, metrics: [:top_5_accuracy]).evaluate([[*0.0.step(6)]] * 4, [0, 1, 2, 6])).to include(top_5_accuracy: 0.5)
  end

  it "takes lambdas for the loss and for metrics" do
    one = trainer(identity, loss: ->(labels, outputs) { tf.reduce_mean(tf.abs(labels - outputs)) }, metrics: [:mae, :mse, :rmse, {bias: ->(labels, outputs) { tf.reduce_mean(outputs - labels) }}])
    expect(one.evaluate([[1.0], [2.0], [6.0]], [[0.0], [4.0], [4.0]], batch_size: 2)).to eq(loss: 5 / 3.0, mae: 5 / 3.0, mse: 3.0, rmse: Math.sqrt(3), bias: 1 / 3.0)
  end

  it "undoes a last softmax" do
    expect(trainer(layers::Activation.new(:softmax)).evaluate([[0.0, 200.0]], [0])).to eq(loss: 200.0)
  end

  it "warms up, and then follows its schedule" do
    bias = Class.new(layers::Layer) { def call(rows) = rows + weight(:bias, [], initializer: TensorStream.zeros_initializer) }.new
    seen = []
    one = trainer(bias, loss: ->(_, outputs) { -outputs }, optimizer: tf.train.MomentumOptimizer(8.0, 0.0), warmup: 2, schedule: :linear)
    fit(one, [0.0], [0.0], epochs: 6) { seen << bias.weights["bias"].to_a }
    expect(seen).to eq([4, 12, 20, 26, 30, 32])
  end

  it "stops early, with the best weights" do
    one = trainer
    history = fit(one, epochs: 30, validation: [x, y.map { |label| 1 - label }], early_stopping: 2)
    best = history.min_by { |scores| scores[:val_loss] }
    expect(history.size).to eq(best[:epoch] + 2)
    expect(one.evaluate(x, y.map { |label| 1 - label }, batch_size: 32)[:loss]).to eq(best[:val_loss])
  end

  it "stops when its block says so" do
    expect(fit(epochs: 9) { |epoch, scores| :stop if epoch == 2 && scores.key?(:loss) }.size).to eq(2)
  end

  it "trains only what is not frozen, and shares a net with another trainer" do
    first = trainer.tap { |one| fit(one) }
    before = net.weights
    net[0].trainable = false
    second = trainer.tap { |one| fit(one) }
    expect(net.weights.reject { |name, value| value == before[name] }.keys).to eq(%w[2/kernel 2/bias])
    expect(first.predict(x)).to eq(second.predict(x))
  end

  it "prints a line for each epoch, and a bar only on a terminal" do
    expect { trainer.fit(x, y) }.to output(%r{\Aepoch 1/1  loss \d\.\d{4}  \d+\.\d s\n\z}).to_stdout
    expect { allow($stdout).to(receive(:tty?).and_return(true)) && trainer(new_net).fit(x, y) }.to output(%r{\repoch 1/1 \[=+ +\] 1/2  loss}).to_stdout
  end

  {
    "fit(trainer, x, y.drop(1))" => "x has 60 rows, but y has 59",
    "fit(trainer, {a: x, b: x.drop(2)}, y)" => "x[:a] has 60 rows, but x[:b] has 58",
    "fit(trainer, x, y[...-1] + [2])" => "y has the label 2 in row 59, but the net has 2 classes, so labels run from 0 to 1",
    "fit(trainer, x, y.map { 0.5 })" => "the label 0.5 in row 0",
    "fit(validation: [x, y.map(&:-@)])" => "the validation's y has the label -1",
    "fit(validation: [x, [1]])" => "validation: x has 60 rows, but y has 1",
    "fit(validation: [x.map { [1.0] }, y])" => "this input needs [1, 8]",
    "fit(trainer, x.map { [_1[0], nil] }, y)" => "cannot use x: row 0 has a nil",
    "fit(trainer, x.map { %w[a b] }, y)" => "cannot use x: it holds strings",
    "fit(trainer, x)" => "y is missing",
    "fit(trainer, [], [])" => "x has no rows",
    "fit(trainer, [].each)" => "gave no batches",
    "fit(trainer(loss: :mse))" => "y has rows of shape [], but mse needs [2]",
    "fit(class_weights: {2 => 1})" => "classes from 0 to 1",
    "fit(early_stopping: {patience: 1, monitor: :val_loss})" => "cannot monitor val_loss",
    "fit(trainer(schedule: :cosine), batches.lazy.select(&:itself))" => "steps_per_epoch",
    "trainer(loss: :hinge)" => ":hinge is not a loss",
    "trainer(optimizer: tf.train.AdamOptimizer(tf.constant(0.1)))" => "its own graph"
  }.each do |source, message|
    it "refuses #{source} before any step" do
      net.build([nil, 2]).load_weights({"0/bias" => [0] * 8}, except: %w[0/kernel 2])
      expect { instance_eval(source) }.to refusal(message)
      expect(net.variables[1].eval).to all(eq(0))
    end
  end

  it "stops at a loss that is not finite, and keeps the last good checkpoint" do
    poisoned = x.map { |row| [Float::NAN, row[1]] }
    epoch = 0
    source = ->(_) { [[((epoch += 1) == 3) ? poisoned : x, y]] }
    expect { fit(trainer, source, epochs: 5, checkpoints: folder) }.to refusal("the loss is NaN at step 3, in epoch 3: x holds a NaN", "stays in #{folder}")
    expect(fit(trainer(new_net), source, epochs: 5, checkpoints: folder).map { |scores| scores[:loss] }).to all(be_finite).and have_attributes(size: 5)
  end
end
