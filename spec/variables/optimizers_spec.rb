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

    it "may still be a list of the variables' gradients" do
      b = tf.variable(3.0)
      expect(after(descent.minimize(tf.reduce_sum(w) * b, var_list: [w, b], grad_loss: [c([2.0, 4.0]), c(2.0)]), [w, b])).to eq([[0.0, 0.0], 2.0])
    end
  end

  describe "warnings" do
    it "tells of a loss that reaches no variable" do
      w, other = tf.variable([1.0, 2.0]), tf.variable(1.0)
      losses = [c(1.0) * 2.0, tf.stop_gradient(w), tf.round(w), tf.cast(tf.argmax(w), :float32), tf.cast(w > 1.0, :float32), other * 2.0]
      losses.each { |loss| expect(warnings { descent.minimize(loss, var_list: [w]) }).to match([/trains nothing/]) }
      expect(warnings { tf.control_dependencies([c(1)]) { descent.minimize(losses.first) } }).to match([/trains nothing/])
      expect(warnings { descent.minimize(other * 2.0) }).to eq([])
    end

    it "tells of no variables or only nil gradients, and still counts the step" do
      count, adam, steps = tf.variable(0, trainable: false), TensorStream::Train::AdamOptimizer.new, []
      expect(warnings { steps << adam.minimize(c(1.0)) }).to match([/trains nothing/])
      expect(warnings { steps << adam.apply_gradients([[nil, tf.variable(1.0)]], global_step: count) }).to match([/trains nothing/])
      expect(after(steps, count)).to eq(1)
    end

    %i[GradientDescent Adam Adagrad Adadelta RMSProp].each do |kind|
      it "tells of a rate that is set on #{kind} too late" do
        optimizer = TensorStream::Train.const_get(:"#{kind}Optimizer").new(0.1)
        expect(warnings { optimizer.learning_rate = 0.2 }).to eq([])
        optimizer.minimize(tf.variable(1.0) * 2.0)
        expect(warnings { 2.times { optimizer.learning_rate = 0.3 } }).to match([/learning_rate= does not change.*placeholder/])
        expect(optimizer.learning_rate).to eq(0.3)
      end
    end
  end
end
