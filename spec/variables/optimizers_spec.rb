# frozen_string_literal: true

RSpec.describe "what an optimizer trains", numerics: :tensorflow do
  include Graphs

  def descent(rate = 0.5) = TensorStream::Train::GradientDescentOptimizer.new(rate)

  def after(step, fetch) = started.tap { |session| session.run(step) }.run(fetch)

  def reused = [nil, true].map { |reuse| tf.variable_scope("a", reuse:) { tf.get_variable("w", initializer: 1.0) } }

  {Adam: [0.1], Momentum: [0.1, 0.9], Adagrad: [0.1], Adadelta: [0.1], RMSProp: [0.1]}.each do |kind, settings|
    make = -> { TensorStream::Train.const_get(:"#{kind}Optimizer").new(*settings) }

    [[nil, nil], %w[a b], %w[a a]].each do |scopes|
      it "keeps the state of two #{kind}s on one variable apart, in scopes #{scopes}" do
        w = tf.variable(1.0)
        used, fresh = scopes.map { |scope| tf.variable_scope(scope) { make.call.minimize(w * w) } }
        first_step = after(fresh, w)
        session = started
        3.times { session.run(used) }
        session.run(w.assign(1.0))
        session.run(fresh)
        expect(session.run(w)).to eq(first_step).and be < 1.0
      end
    end

    it "has one set of #{kind} slots for a reused variable" do
      optimizer = make.call
      uses = reused.each { |w| optimizer.minimize(w * w, var_list: [w]) }
      expect(optimizer.get_slot_names.map { |name| uses.map { |w| optimizer.get_slot(w, name).name }.uniq.size }.uniq).to eq([1])
    end

    it "skips a nil gradient in #{kind}" do
      a, b = tf.variable(1.0), tf.variable(1.0)
      expect(after(make.call.apply_gradients([[nil, a], [c(1.0), b]]), [a, b])).to match([1.0, be < 1.0])
    end
  end

  it "steps a reused variable once, by the gradient of all its uses" do
    first, second = reused
    loss = first * 2.0 + second * 4.0
    by_hand = ->(variables) { descent.apply_gradients(tf.gradients(loss, variables).zip(variables)) }
    steps = [descent.minimize(loss), descent.minimize(loss, var_list: [first, second]), by_hand.call(tf.trainable_variables), by_hand.call([first, second])]
    expect(steps.map { |step| after(step, first) }).to all(eq(-2.0))
  end

  describe "grad_loss" do
    let(:w) { tf.variable([1.0, 2.0]) }

    it "weights each element of the loss" do
      steps = [3, c(3.0), [1.0, 10.0], c([1.0, 10.0]), [c([1.0, 10.0])]].map { |grad_loss| descent.minimize(w * w, grad_loss:) }
      expect(steps.map { |step| after(step, w) }).to eq([[-2.0, -4.0]] * 2 + [[0.0, -18.0]] * 3)
    end

    it "scales the gradient of every variable, may be fed, and is not differentiated" do
      b, scale = tf.variable(3.0), tf.placeholder(:float32)
      gradients = descent.compute_gradients(tf.reduce_sum(w) * b, var_list: [w, b], grad_loss: scale * b).map(&:first)
      expect(started.run(gradients, feed_dict: {scale => 2.0})).to eq([[18.0, 18.0], 18.0])
    end

    it "is refused in another shape" do
      expect { descent.minimize(w * w, grad_loss: c([1.0, 2.0, 3.0])) }.to raise_error(TensorStream::ValueError, /grad_loss has shape \[3\]/)
    end

    it "is never taken for the variables' gradients" do
      variables = [tf.variable(1.0), tf.variable(3.0)]
      loss = variables.reduce(:*)

      expect { descent.minimize(loss, var_list: variables, grad_loss: [c(2.0), c(4.0)]) }
        .to raise_error(TensorStream::ValueError, /grad_loss has shape \[2\]/)
    end
  end

  describe "a step that would train nothing" do
    let!(:w) { tf.variable([1.0, 2.0]) }

    {
      "a constant" => -> { c(1.0) * 2.0 },
      "stop_gradient" => -> { tf.stop_gradient(w) },
      "round" => -> { tf.round(w) },
      "argmax" => -> { tf.cast(tf.argmax(w, 0), :float32) },
      "a comparison" => -> { tf.cast(w > 1.0, :float32) },
      "a cast to integers" => -> { tf.cast(tf.cast(w, :int32), :float32) },
      "a variable that is not trainable" => -> { tf.variable(1.0, trainable: false) * 2.0 }
    }.each do |cause, loss|
      it "is refused for a loss made of #{cause}" do
        expect { descent.minimize(instance_exec(&loss)) }.to raise_error(TensorStream::ValueError, /no gradient of the loss/)
      end
    end

    it "is refused if the loss reaches only variables outside var_list" do
      expect { descent.minimize(tf.variable(1.0) * 2.0, var_list: [w]) }.to raise_error(TensorStream::ValueError, /no gradient/)
    end

    it "is refused under a control dependency" do
      tf.control_dependencies([w.assign([0.0, 0.0])]) do
        expect { descent.minimize(tf.round(w)) }.to raise_error(TensorStream::ValueError, /no gradient/)
      end
    end

    it "is refused in a graph with no variables" do
      TensorStream::Graph.create_default
      expect { descent.minimize(c(1.0)) }.to raise_error(TensorStream::ValueError, /no gradient/)
    end

    it "is refused for no gradients, or only nil" do
      expect { descent.apply_gradients([]) }.to raise_error(TensorStream::ValueError, /no variable with a gradient/)
      expect { descent.apply_gradients([[nil, w]]) }.to raise_error(TensorStream::ValueError, /no variable with a gradient/)
    end

    it "is refused for gradients that were computed and clipped by hand" do
      clipped, = tf.clip_by_global_norm(tf.gradients(tf.round(w), [w]), 1.0)
      expect { descent.apply_gradients(clipped.zip([w])) }.to raise_error(TensorStream::ValueError, /no variable with a gradient/)
    end

    it "is not one whose loss reaches some of the variables" do
      other = tf.variable(1.0)
      expect(after(descent.minimize(other * 2.0), [w, other])).to eq([[1.0, 2.0], 0.0])
    end

    it "is not one that is given zeros on purpose" do
      decay = TensorStream::Train::AdamWOptimizer.new(0.5, 1.0).apply_gradients([[tf.zeros_like(w), w]])
      expect(after(decay, w)).to eq([0.5, 1.0])
    end
  end

  %i[ruby tensorflow].each do |numerics|
    describe "a variable that began as 0, under #{numerics} numerics", numerics: numerics do
      it "is refused if the loss reaches it" do
        loss = tf.square(tf.variable(0, name: "bias") - 3.0)
        expect { descent.minimize(loss) }.to raise_error(TensorStream::ValueError, /bias, which is int32. Start it at a Float/)
      end

      it "stays an Integer if it only counts the steps" do
        count = tf.variable(0)
        step = TensorStream::Train::AdamOptimizer.new.minimize(tf.square(tf.variable(1.0)), global_step: count)
        expect(after(step, count)).to eql(1)
      end

      it "is trained to fractions if it is an Array, which is declared float" do
        weights = tf.variable([0, 0])
        step = TensorStream::Train::GradientDescentOptimizer.new(0.1).minimize(tf.reduce_mean(tf.square(weights - 3)))
        expect(after(step, weights)).to be_values([0.3, 0.3])
      end
    end
  end
end
