# frozen_string_literal: true

# A small problem, and short ways to make and fit trainers.
RSpec.shared_context "with trainers" do
  include_context "with files"

  # Points in the unit square, the side of its diagonal that each is on, and a linear function of them.
  let(:x) do
    random = Random.new(1)
    Array.new(64) { [random.rand, random.rand] }
  end
  let(:sides) { x.map { |a, b| (a > b) ? 1 : 0 } }
  let(:line) { x.map { |a, b| 2 * a - b } }
  let(:nan) { Float::NAN }

  def tf = TensorStream

  def layers = TensorStreamRs::Layers

  def dense(...) = layers::Dense.new(...)

  def sequential(...) = layers::Sequential.new(...)

  # Its outputs are its inputs, so that a spec can choose them.
  def identity = layers::Activation.new(->(rows) { rows })

  # Computes `line` exactly.
  def exact_line = dense(1).load_weights({"kernel" => [[2.0], [-1.0]], "bias" => [0.0]})

  # A layer whose `call` is the block, and whose parts are in instance variables.
  def custom_layer(**parts, &body)
    layer = Class.new(layers::Layer) { define_method(:call, &body) }.new
    parts.each { |name, part| layer.instance_variable_set(:"@#{name}", part) }
    layer
  end

  def sgd(rate) = TensorStream::Train::GradientDescentOptimizer.new(rate)

  def adam(rate) = TensorStream::Train::AdamOptimizer.new(rate)

  def trainer(net, loss, **options) = TensorStreamRs::Trainer.new(net, loss:, seed: 1, optimizer: adam(0.1), **options)

  def fit(trainer, *data, **options, &block) = trainer.fit(*data, verbose: false, **options, &block)

  def refusal(*texts) = raise_error(TensorStream::ValueError, a_string_including(*texts))

  # Matches a number, or nested Arrays and Hashes of them.
  def be_near(wanted, tolerance = 1e-5)
    return be_within(tolerance).of(wanted) if wanted.is_a?(Numeric)
    return match(wanted.transform_values { |part| be_near(part, tolerance) }) if wanted.is_a?(Hash)

    match(wanted.to_a.map { |part| be_near(part, tolerance) })
  end

  def values_of(net) = net.weights.transform_values(&:to_a)

  def initialize_variables = tf.session.run(tf.global_variables_initializer)

  # The trainer's net, exported and loaded again.
  def exported(trainer, **options)
    trainer.export(scratch("model.onnx"), **options)
    TensorStreamRs::Model.load(scratch("model.onnx"))
  end
end
