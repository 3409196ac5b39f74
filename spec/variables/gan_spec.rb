# frozen_string_literal: true

require "json"

RSpec.describe "a GAN with two Adams, scopes and reuse" do
  include Graphs

  include_context "with files"

  let(:pytorch) { JSON.parse(File.read(fixture("gan.json"))) }
  let(:expected) { pytorch["steps"].map { |step| step["losses"] } }

  def dense(x, name)
    tf.variable_scope(name) do |scope|
      w, b = %w[w b].map { |part| tf.get_variable(part, initializer: c(pytorch["weights"].fetch("#{scope}/#{part}"))) }
      tf.matmul(x, w) + b
    end
  end

  def network(name, x, reuse: nil) = tf.variable_scope(name, reuse:) { dense(tf.tanh(dense(x, "h")), "out") }

  def loss(logits, label) = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(logits:, labels: tf.ones_like(logits) * label))

  def minimize(loss, scope, *settings)
    var_list = tf.get_collection(TensorStream::GraphKeys::TRAINABLE_VARIABLES, scope:)
    TensorStream::Train::AdamOptimizer.new(*settings, 1e-12).minimize(loss, var_list:)
  end

  # Gives a function from steps of data to their losses.
  def build
    real, noise = Array.new(2) { tf.placeholder(:float32, shape: [nil, 2]) }
    real_logits = network("disc", real)
    fake_logits = network("disc", network("gen", noise), reuse: true)
    disc_loss, gen_loss = loss(real_logits, 1.0) + loss(fake_logits, 0.0), loss(fake_logits, 1.0)
    fetches = [[disc_loss, minimize(disc_loss, "disc", 0.05, 0.5, 0.999)], [gen_loss, minimize(gen_loss, "gen", 0.02, 0.9, 0.99)]]
    session = started
    ->(steps) { steps.map { |step| fetches.map { |pair| session.run(pair, feed_dict: {real => step["real"], noise => step["noise"]}).first } } }
  end

  {ruby: 1e-8, tensorflow: 1e-4}.each do |numerics, relative|
    it "follows PyTorch's losses for 20 steps under #{numerics} numerics", numerics: do
      expect(build.call(pytorch["steps"])).to be_values(expected, relative:)
    end
  end

  %i[yaml safetensors].each do |format|
    it "goes on from a #{format} checkpoint", numerics: :tensorflow do
      build.call(pytorch["steps"].first(10))
      TensorStream::Train::Saver.new.save(tf.session, folder, format:)
      TensorStream::Graph.create_default
      train = build
      TensorStream::Train::Saver.new.restore(tf.session, folder, strict: true)
      expect(train.call(pytorch["steps"].drop(10))).to be_values(expected.drop(10), relative: 1e-4)
    end
  end
end
