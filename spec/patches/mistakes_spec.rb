# frozen_string_literal: true

RSpec.describe "mistaken types and labels", numerics: :tensorflow do
  include Graphs

  {
    cast: ->(dtype) { tf.cast(c([1.5]), dtype) },
    constant: ->(dtype) { c([1.5], dtype:) },
    convert_to_tensor: ->(dtype) { tf.convert_to_tensor([1], dtype:) },
    placeholder: ->(dtype) { tf.placeholder(dtype) },
    variable: ->(dtype) { tf.variable([1.0], dtype:) },
    get_variable: ->(dtype) { tf.get_variable("w", shape: [1], dtype:) },
    zeros: ->(dtype) { tf.zeros([1], dtype:) },
    ones: ->(dtype) { tf.ones([1], dtype:) },
    zeros_like: ->(dtype) { tf.zeros_like(c([1]), dtype:) },
    ones_like: ->(dtype) { tf.ones_like(c([1]), dtype:) },
    eye: ->(dtype) { tf.eye(2, dtype:) },
    range: ->(dtype) { tf.range(0, 3, 1, dtype:) },
    random_uniform: ->(dtype) { tf.random_uniform([1], dtype:) },
    random_normal: ->(dtype) { tf.random_normal([1], dtype:) },
    truncated_normal: ->(dtype) { tf.truncated_normal([1], dtype:) },
    argmax: ->(dtype) { tf.argmax(c([1]), 0, output_type: dtype) },
    shape: ->(dtype) { tf.shape(c([1]), out_type: dtype) },
    size: ->(dtype) { tf.size(c([1]), out_type: dtype) },
    one_hot: ->(dtype) { tf.one_hot([0], 2, dtype:) },
    setdiff1d: ->(dtype) { tf.setdiff1d([1], [2], index_dtype: dtype) },
    zeros_initializer: ->(dtype) { tf.zeros_initializer(dtype:) },
    constant_initializer: ->(dtype) { tf.constant_initializer(1.0, dtype:) },
    glorot_uniform_initializer: ->(dtype) { tf.glorot_uniform_initializer(dtype:) }
  }.each do |function, call|
    it "refuses an unknown type in #{function}, and makes no variable" do
      [:in32, "flaot32", Float].each do |dtype|
        expect { instance_exec(dtype, &call) }.to raise_value_error(/unknown element type/)
      end
      expect(tf.get_collection(TensorStream::GraphKeys::GLOBAL_VARIABLES).to_a).to be_empty
    end
  end

  it "takes TensorStream's aliases" do
    expect(evaluate(tf.cast(c([1.5]), :int))).to eql([1])
    expect(evaluate(tf.cast(c([1]), :float))).to eql([1.0])
  end

  [
    # loss, shape of the logits, shape of the labels
    [:sigmoid_cross_entropy_with_logits, [3, 1], [3]],
    [:sigmoid_cross_entropy_with_logits, [3], [3, 1]],
    [:sigmoid_cross_entropy_with_logits, [3, 3], [3]],
    [:sigmoid_cross_entropy_with_logits, [3, 2], [1, 2]],
    [:sigmoid_cross_entropy_with_logits, [3, 1], [1, 3]],
    [:softmax_cross_entropy_with_logits, [3, 3], [3]],
    [:softmax_cross_entropy_with_logits, [3, 2], [3, 1]],
    [:softmax_cross_entropy_with_logits, [3, 2], [1, 2]],
    [:sparse_softmax_cross_entropy_with_logits, [3, 2], [3, 1]],
    [:sparse_softmax_cross_entropy_with_logits, [3, 2], [1]],
    [:sparse_softmax_cross_entropy_with_logits, [2, 3, 4], [3, 2]],
    [:sparse_softmax_cross_entropy_with_logits, [2, 3, 4], [6]]
  ].each do |loss, logits_shape, labels_shape|
    describe "labels #{labels_shape} for logits #{logits_shape} in #{loss}" do
      let(:logits) { tf.ones(logits_shape) }
      let(:labels) { tf.zeros(labels_shape, dtype: loss.start_with?("sparse") ? :int32 : :float32) }

      it "are refused when the graph is built" do
        expect { tf.nn.public_send(loss, logits:, labels:) }.to raise_value_error(/labels/)
      end

      it "are refused when they are fed, by the loss and by its gradient" do
        fed_logits = tf.placeholder(:float32)
        fed_labels = tf.placeholder(labels.data_type)
        feed_dict = {fed_logits => evaluate(logits), fed_labels => evaluate(labels)}
        losses = tf.nn.public_send(loss, logits: fed_logits, labels: fed_labels)
        gradient = grad(losses, fed_logits)

        expect { evaluate(losses, feed_dict:) }.to be_refused
        expect { evaluate(gradient, feed_dict:) }.to be_refused
      end
    end
  end

  %i[rust_evaluator ruby_evaluator].each do |evaluator|
    context "on the #{evaluator}" do
      let(:session) { tf.session(evaluator) }
      let(:logits) { tf.placeholder(:float32, shape: [nil, 1]) }
      let(:losses_for_ones) { [[Math.log(2)], [Math.log(1 + Math.exp(-2))]] }

      it "takes fed labels of the logits' shape" do
        labels = tf.placeholder(:float32, shape: [nil, 1])
        losses = tf.nn.sigmoid_cross_entropy_with_logits(logits:, labels:)
        feed_dict = {logits => [[0.0], [2.0]], labels => [[1.0], [1.0]]}

        expect(session.run(losses, feed_dict:)).to be_values(losses_for_ones)
      end

      it "takes one number as every label" do
        losses = tf.nn.sigmoid_cross_entropy_with_logits(logits:, labels: 1.0)

        expect(session.run(losses, feed_dict: {logits => [[0.0], [2.0]]})).to be_values(losses_for_ones)
      end
    end
  end
end
