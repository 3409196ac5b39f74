# frozen_string_literal: true

RSpec.describe "mistaken types and labels", numerics: :tensorflow do
  include Graphs

  [
    "tf.cast(c([1.5]), type)", "c([1.5], dtype: type)", "tf.convert_to_tensor([1], dtype: type)", "tf.placeholder(type)",
    "tf.variable([1.0], dtype: type)", "tf.get_variable('w', shape: [1], dtype: type)", "tf.zeros([1], dtype: type)",
    "tf.ones([1], dtype: type)", "tf.zeros_like(c([1]), dtype: type)", "tf.ones_like(c([1]), dtype: type)", "tf.eye(2, dtype: type)",
    "tf.range(0, 3, 1, dtype: type)", "tf.random_uniform([1], dtype: type)", "tf.random_normal([1], dtype: type)",
    "tf.truncated_normal([1], dtype: type)", "tf.argmax(c([1]), 0, output_type: type)", "tf.shape(c([1]), out_type: type)",
    "tf.size(c([1]), out_type: type)", "tf.one_hot([0], 2, dtype: type)", "tf.setdiff1d([1], [2], index_dtype: type)",
    "tf.zeros_initializer(dtype: type)", "tf.constant_initializer(1.0, dtype: type)", "tf.glorot_uniform_initializer(dtype: type)"
  ].each do |expression|
    it "refuses an unknown type in #{expression}" do
      [:in32, "flaot32", Float].each do |type|
        expect { binding.eval(expression) }.to raise_error(TensorStream::ValueError, /unknown element type/) # standard:disable Security/Eval
      end
      expect(tf.get_collection(TensorStream::GraphKeys::GLOBAL_VARIABLES).to_a).to be_empty
    end
  end

  it "takes TensorStream's aliases" do
    expect(tf.session.run(tf.cast(c([1.5]), :int), tf.cast(c([1]), :float))).to be_values([[1], [1.0]])
  end

  {
    sigmoid_cross_entropy_with_logits: [[[3, 1], [3]], [[3], [3, 1]], [[3, 3], [3]], [[3, 2], [1, 2]], [[3, 1], [1, 3]]],
    softmax_cross_entropy_with_logits: [[[3, 3], [3]], [[3, 2], [3, 1]], [[3, 2], [1, 2]]],
    sparse_softmax_cross_entropy_with_logits: [[[3, 2], [3, 1]], [[3, 2], [1]], [[2, 3, 4], [3, 2]], [[2, 3, 4], [6]]]
  }.each do |loss, pairs|
    dtype = loss.start_with?("sparse") ? :int32 : :float32

    pairs.each do |of_logits, of_labels|
      it "refuses labels #{of_labels} for logits #{of_logits} in #{loss}" do
        expect { tf.nn.public_send(loss, logits: tf.ones(of_logits), labels: tf.zeros(of_labels, dtype:)) }.to raise_error(TensorStream::ValueError, /labels/)
      end

      it "refuses them when fed, in #{loss} and in its gradient: #{of_labels} for #{of_logits}" do
        logits, labels = tf.placeholder(:float32), tf.placeholder(dtype)
        feed_dict = {logits => tf.session.run(tf.ones(of_logits)), labels => tf.session.run(tf.zeros(of_labels, dtype:))}
        losses = tf.nn.public_send(loss, logits:, labels:)
        [losses, grad(losses, logits)].each do |fetch|
          expect { tf.session.run(fetch, feed_dict:) }.to raise_error { |error| expect(Graphs::FAILURES).to include(be === error) }
        end
      end
    end
  end

  %i[rust_evaluator ruby_evaluator].each do |evaluator|
    it "takes fed labels of the logits' shape, or one number, on the #{evaluator}" do
      logits, labels = Array.new(2) { tf.placeholder(:float32, shape: [nil, 1]) }
      losses = [labels, 1.0].map { |given| tf.nn.sigmoid_cross_entropy_with_logits(logits:, labels: given) }
      got = tf.session(evaluator).run(losses, feed_dict: {logits => [[0.0], [2.0]], labels => [[1.0], [1.0]]})
      expect(got).to be_values([[[Math.log(2)], [Math.log(1 + Math.exp(-2))]]] * 2)
    end
  end
end
