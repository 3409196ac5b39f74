# frozen_string_literal: true

require_relative "helpers"

RSpec.describe "a layer's weights" do
  include_context "with trainers"

  let(:net) { dense(1) }

  describe "across graphs" do
    it "survive reset_default_graph" do
      errors = net.call(tf.constant(x)) - line.zip
      step = adam(0.1).minimize(tf.reduce_mean(tf.square(errors)))
      initialize_variables
      200.times { step.run }
      tf.reset_default_graph

      expect(trainer(net, :mse).predict([[1.0, 0.0]])).to be_near([[2.0]], 0.05)
    end

    it "show a hand-built graph what a trainer learnt" do
      output = net.call(tf.constant([[1.0, 0.0]]))
      initialize_variables
      fit(trainer(net, :mse), x, line, epochs: 80)

      expect(output.eval).to be_near([[2.0]], 0.05)
    end

    it "show a trainer what a hand-built graph assigned" do
      own = trainer(net, :mse)
      own.predict([[1.0, 1.0]])
      net.call(tf.zeros([1, 2]))
      net.variables.last.assign([5.0]).run

      expect(own.predict([[0.0, 0.0]])).to eq([[5.0]])
    end

    it "are drawn again by the initializer of the only graph that has used them" do
      net.call(tf.zeros([1, 2]))
      initialize_variables

      expect { initialize_variables }.to change { net.weights["kernel"] }
    end

    it "are left alone by an initializer that was built before a trainer used them" do
      net.call(tf.zeros([1, 2]))
      initializer = tf.global_variables_initializer
      fit(trainer(net, :mse), x, line)

      expect { initializer.run }.not_to change { values_of(net) }
    end

    it "are left alone by a second graph's initializer" do
      initializers = []
      2.times do
        tf.graph.as_default do
          net.call(tf.zeros([1, 2]))
          initializers << tf.global_variables_initializer
        end
      end
      initializers.first.run

      expect { initializers.last.run }.not_to change { values_of(net) }
    end

    it "go into a Saver's checkpoint and come back" do
      net.call(tf.zeros([1, 2]))
      initialize_variables
      saved = values_of(net)
      tf.train.Saver.save(tf.session, folder)
      net.load_weights({"kernel" => [[0.0], [0.0]], "bias" => [9.0]})
      tf.train.Saver.restore(tf.session, folder)

      expect(values_of(net)).to be_near(saved, 1e-7)
    end
  end

  describe "dup" do
    it "is a snapshot that later training leaves alone" do
      own = trainer(sequential(net), :mse)
      fit(own, x, line)
      snapshot = own.net.dup

      expect { fit(own, x, line) }.not_to change { values_of(snapshot) }
    end

    it "predicts as the original does, and trains apart from it" do
      own = trainer(sequential(dense(3), dense(1)), :mse)
      fit(own, x, line)
      other = trainer(own.net.dup, :mse)

      expect(other.predict(x)).to eq(own.predict(x))
      expect { fit(other, x, line) }.not_to change { own.predict(x) }
    end

    it "keeps a layer that is used twice tied" do
      tied = dense(2)
      copy = sequential(tied, tied).dup

      expect(copy[0]).to be(copy[1])
      expect(copy[0]).not_to be(tied)
    end
  end

  describe "load_weights before the first call" do
    let(:one_input_layer) { dense(1).load_weights({"kernel" => [[1.0]], "bias" => [0.0]}) }

    it "shows in weights" do
      expect(values_of(sequential(one_input_layer))).to eq("0/kernel" => [[1.0]], "0/bias" => [0.0])
    end

    it "raises at every call that it does not fit, and so leaves no random net" do
      own = trainer(one_input_layer, :mse)

      2.times { expect { own.predict([[1.0, 1.0]]) }.to refusal("another shape for kernel") }
    end

    it "still serves a later call that it fits" do
      own = trainer(one_input_layer, :mse)
      expect { own.predict([[1.0, 1.0]]) }.to refusal("another shape")

      expect(own.predict([[3.0]])).to eq([[3.0]])
    end

    it "gives way to other weights after it has failed" do
      own = trainer(one_input_layer, :mse)
      expect { own.predict([[1.0, 1.0]]) }.to refusal("another shape")
      one_input_layer.load_weights({"kernel" => [[1.0], [2.0]], "bias" => [0.0]})

      expect(own.predict([[1.0, 1.0]])).to eq([[3.0]])
    end
  end

  describe "of parts that are made during a call" do
    it "are frozen if their owner was" do
      attention = layers::MultiHeadAttention.new(1)
      attention.trainable = false
      sequential(attention, net).build([nil, 3, 2])

      expect(attention.trainable_variables).to be_empty
      expect(net.trainable_variables.size).to eq(2)
    end

    it "keep a frozen batch norm's averages" do
      owner = custom_layer { |rows| (@norm ||= TensorStream.layers::BatchNorm.new).call(rows) }
      owner.trainable = false
      output = owner.call(tf.constant(x), training: true)
      initialize_variables

      expect { output.eval }.not_to change { values_of(owner) }
    end

    it "are refused if each call makes them anew" do
      forgetful = custom_layer { |rows| (@dense = TensorStream.layers::Dense.new(1)).call(rows) }
      forgetful.call(tf.zeros([1, 2]))

      expect { forgetful.call(tf.zeros([1, 2])) }.to refusal("replaces the layer of dense/kernel on every call")
    end
  end

  it "are named without searching the whole net for each" do
    deep = sequential(Array.new(50) { layers::MultiHeadAttention.new(1) })
    searches = 0
    counter = TracePoint.new(:call) { |point| searches += 1 if point.method_id == :layers }
    counter.enable { deep.build([nil, 2, 2]) }

    expect(searches).to be_between(50, 20 * 50)
  end

  describe "in a batch norm" do
    let(:norm) { layers::BatchNorm.new(momentum: 0.5) }

    it "move in turn when one run calls it several times" do
      outputs = [2.0, 4.0, 8.0, 16.0].map { |mean| norm.call([[mean - 1], [mean + 1]], training: true) }
      total = outputs.reduce(:+)
      initialize_variables
      total.eval

      expect(norm.weights["moving_mean"].to_a).to eq([2 / 16.0 + 4 / 8.0 + 8 / 4.0 + 16 / 2.0])
    end

    it "move once for each iteration of a loop, however it is differentiated" do
      steps = tf.constant([[[1.0], [3.0]], [[3.0], [5.0]]])
      outputs = tf.map_fn(->(rows) { norm.call(rows, training: true) }, steps)
      gradients = tf.gradients(tf.reduce_sum(tf.square(outputs)), [steps])
      initialize_variables
      tf.session.run(gradients)

      expect(norm.weights["moving_mean"].to_a).to eq([2 / 4.0 + 4 / 2.0])
    end

    it "learn no variance from a batch of one row" do
      output = norm.call([[3.0]], training: true)
      initialize_variables
      output.eval

      expect(norm.weights["moving_variance"].to_a).to eq([1.0])
    end
  end
end
