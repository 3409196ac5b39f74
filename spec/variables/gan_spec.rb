# frozen_string_literal: true

require "json"

RSpec.describe "a GAN with two Adams, scopes and reuse" do
  include Graphs

  include_context "with files"

  let(:pytorch) { JSON.parse(File.read(fixture("gan.json"))) }
  # Each has its data, and PyTorch's losses of the discriminator and the generator.
  let(:steps) { pytorch["steps"] }

  def losses_of(steps) = steps.map { |step| step["losses"] }

  def dense(x, name)
    tf.variable_scope(name) do |scope|
      w = tf.get_variable("w", initializer: c(pytorch["weights"].fetch("#{scope}/w")))
      b = tf.get_variable("b", initializer: c(pytorch["weights"].fetch("#{scope}/b")))
      tf.matmul(x, w) + b
    end
  end

  def network(name, x, reuse: nil)
    tf.variable_scope(name, reuse:) { dense(tf.tanh(dense(x, "h")), "out") }
  end

  def cross_entropy(logits, label)
    labels = tf.ones_like(logits) * label
    tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(logits:, labels:))
  end

  def adam_step(loss, scope:, rate:, betas:)
    var_list = tf.get_collection(TensorStream::GraphKeys::TRAINABLE_VARIABLES, scope:)
    TensorStream::Train::AdamOptimizer.new(rate, *betas, 1e-12).minimize(loss, var_list:)
  end

  # Builds and initializes the GAN. Returns the fetches of the discriminator's turn and of the generator's.
  def build_gan
    real = tf.placeholder(:float32, shape: [nil, 2], name: "real")
    noise = tf.placeholder(:float32, shape: [nil, 2], name: "noise")
    real_logits = network("disc", real)
    fake_logits = network("disc", network("gen", noise), reuse: true)
    disc_loss = cross_entropy(real_logits, 1.0) + cross_entropy(fake_logits, 0.0)
    gen_loss = cross_entropy(fake_logits, 1.0)

    turns = [
      {loss: disc_loss, step: adam_step(disc_loss, scope: "disc", rate: 0.05, betas: [0.5, 0.999])},
      {loss: gen_loss, step: adam_step(gen_loss, scope: "gen", rate: 0.02, betas: [0.9, 0.99])}
    ]
    started
    turns
  end

  # Returns both losses of each step.
  def train(turns, steps)
    session = tf.session(:rust_evaluator)
    steps.map do |step|
      turns.map { |fetches| session.run(fetches, feed_dict: step.slice("real", "noise"))[:loss] }
    end
  end

  {ruby: 1e-8, tensorflow: 1e-4}.each do |numerics, relative|
    it "follows PyTorch's losses for 20 steps under #{numerics} numerics", numerics: do
      expect(steps.size).to eq(20)
      expect(train(build_gan, steps)).to be_values(losses_of(steps), relative:)
    end
  end

  %i[yaml safetensors].each do |format|
    it "goes on from a #{format} checkpoint", numerics: :tensorflow do
      train(build_gan, steps.take(10))
      TensorStream::Train::Saver.new.save(tf.session, folder, format:)

      TensorStream::Graph.create_default
      turns = build_gan
      TensorStream::Train::Saver.new.restore(tf.session, folder, strict: true)
      expect(train(turns, steps.drop(10))).to be_values(losses_of(steps.drop(10)), relative: 1e-4)
    end
  end
end
