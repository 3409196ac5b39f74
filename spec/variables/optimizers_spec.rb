# frozen_string_literal: true

RSpec.describe "what an optimizer trains", numerics: :tensorflow do
  include Graphs

  def descent(rate = 0.5) = TensorStream::Train::GradientDescentOptimizer.new(rate)

  # The fetch's value after one step from the initial values.
  def value_after(step, fetch)
    session = started
    session.run(step)
    session.run(fetch)
  end

  # Two uses of one variable, which starts at 1.
  def reused_variable
    [nil, true].map { |reuse| tf.variable_scope("a", reuse:) { tf.get_variable("w", initializer: 1.0) } }
  end

  {
    TensorStream::Train::AdamOptimizer => [0.1],
    TensorStream::Train::MomentumOptimizer => [0.1, 0.9],
    TensorStream::Train::AdagradOptimizer => [0.1],
    TensorStream::Train::AdadeltaOptimizer => [0.1],
    TensorStream::Train::RMSPropOptimizer => [0.1]
  }.each do |optimizer_class, settings|
    context "with #{optimizer_class}" do
      define_method(:new_optimizer) { optimizer_class.new(*settings) }

      [[nil, nil], %w[a b], %w[a a]].each do |first_scope, second_scope|
        it "keeps the state of two optimizers of one variable apart, in scopes #{[first_scope, second_scope]}" do
          w = tf.variable(1.0)
          other_step = tf.variable_scope(first_scope) { new_optimizer.minimize(w * w) }
          step = tf.variable_scope(second_scope) { new_optimizer.minimize(w * w) }
          undisturbed = value_after(step, w)

          session = started
          3.times { session.run(other_step) }
          session.run(w.assign(1.0))
          session.run(step)

          expect(session.run(w)).to eq(undisturbed).and be < 1.0
        end
      end

      it "has one set of slots for a reused variable" do
        optimizer = new_optimizer
        first, second = reused_variable
        optimizer.minimize(first * first, var_list: [first])
        optimizer.minimize(second * second, var_list: [second])

        expect(optimizer.get_slot_names).not_to be_empty
        optimizer.get_slot_names.each do |slot|
          expect(optimizer.get_slot(second, slot).name).to eq(optimizer.get_slot(first, slot).name)
        end
      end

      it "skips a nil gradient" do
        skipped = tf.variable(1.0)
        stepped = tf.variable(1.0)
        step = new_optimizer.apply_gradients([[nil, skipped], [c(1.0), stepped]])
        started.run(step)

        expect(skipped.read_value).to eq(1.0)
        expect(stepped.read_value).to be < 1.0
      end
    end
  end

  describe "a reused variable is stepped once, by the gradient of all its uses" do
    let!(:uses) { reused_variable }
    let(:loss) { uses[0] * 2.0 + uses[1] * 4.0 }

    def step_by_hand(variables) = descent.apply_gradients(tf.gradients(loss, variables).zip(variables))

    it "by minimize" do
      expect(value_after(descent.minimize(loss), uses.first)).to eq(-2.0)
      expect(value_after(descent.minimize(loss, var_list: uses), uses.first)).to eq(-2.0)
    end

    it "by apply_gradients" do
      expect(value_after(step_by_hand(tf.trainable_variables), uses.first)).to eq(-2.0)
      expect(value_after(step_by_hand(uses), uses.first)).to eq(-2.0)
    end
  end

  describe "grad_loss" do
    let(:w) { tf.variable([1.0, 2.0]) }

    def weights_after_step(grad_loss) = value_after(descent.minimize(w * w, grad_loss:), w)

    it "scales the loss if it is a scalar" do
      expect(weights_after_step(3)).to eq([-2.0, -4.0])
      expect(weights_after_step(c(3.0))).to eq([-2.0, -4.0])
    end

    it "weights each element of the loss" do
      expect(weights_after_step([1.0, 10.0])).to eq([0.0, -18.0])
      expect(weights_after_step(c([1.0, 10.0]))).to eq([0.0, -18.0])
      expect(weights_after_step([c([1.0, 10.0])])).to eq([0.0, -18.0])
    end

    it "scales the gradient of every variable, may be fed, and is not differentiated" do
      b = tf.variable(3.0)
      scale = tf.placeholder(:float32)
      pairs = descent.compute_gradients(tf.reduce_sum(w) * b, var_list: [w, b], grad_loss: scale * b)
      of_w, of_b = started.run(pairs.map(&:first), feed_dict: {scale => 2.0})

      expect(of_w).to eq([18.0, 18.0])
      expect(of_b).to eq(18.0)
    end

    it "is refused in another shape" do
      expect { descent.minimize(w * w, grad_loss: c([1.0, 2.0, 3.0])) }
        .to raise_value_error(/grad_loss has shape \[3\]/)
    end

    it "is never taken for the variables' gradients" do
      variables = [tf.variable(1.0), tf.variable(3.0)]
      loss = variables.reduce(:*)

      expect { descent.minimize(loss, var_list: variables, grad_loss: [c(2.0), c(4.0)]) }
        .to raise_value_error(/grad_loss has shape \[2\]/)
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
        expect { descent.minimize(instance_exec(&loss)) }.to raise_value_error(/no gradient of the loss/)
      end
    end

    it "is refused if the loss reaches only variables outside var_list" do
      expect { descent.minimize(tf.variable(1.0) * 2.0, var_list: [w]) }.to raise_value_error(/no gradient/)
    end

    it "is refused under a control dependency" do
      tf.control_dependencies([w.assign([0.0, 0.0])]) do
        expect { descent.minimize(tf.round(w)) }.to raise_value_error(/no gradient/)
      end
    end

    it "is refused in a graph with no variables" do
      TensorStream::Graph.create_default

      expect { descent.minimize(c(1.0)) }.to raise_value_error(/no gradient/)
    end

    it "is refused for no gradients, or only nil" do
      expect { descent.apply_gradients([]) }.to raise_value_error(/no variable with a gradient/)
      expect { descent.apply_gradients([[nil, w]]) }.to raise_value_error(/no variable with a gradient/)
    end

    it "is refused for gradients that were computed and clipped by hand" do
      clipped, = tf.clip_by_global_norm(tf.gradients(tf.round(w), [w]), 1.0)

      expect { descent.apply_gradients(clipped.zip([w])) }.to raise_value_error(/no variable with a gradient/)
    end

    it "is not one whose loss reaches some of the variables" do
      other = tf.variable(1.0)
      started.run(descent.minimize(other * 2.0))

      expect(w.read_value).to eq([1.0, 2.0])
      expect(other.read_value).to eq(0.0)
    end

    it "is not one that is given zeros on purpose" do
      decay = TensorStream::Train::AdamWOptimizer.new(0.5, 1.0).apply_gradients([[tf.zeros_like(w), w]])

      expect(value_after(decay, w)).to eq([0.5, 1.0])
    end
  end

  %i[ruby tensorflow].each do |numerics|
    describe "a variable that began as 0, under #{numerics} numerics", numerics: numerics do
      it "is refused if the loss reaches it" do
        loss = tf.square(tf.variable(0, name: "bias") - 3.0)

        expect { descent.minimize(loss) }.to raise_value_error(/bias, which is int32. Start it at a Float/)
      end

      it "stays an Integer if it only counts the steps" do
        count = tf.variable(0)
        step = TensorStream::Train::AdamOptimizer.new.minimize(tf.square(tf.variable(1.0)), global_step: count)

        expect(value_after(step, count)).to eql(1)
      end

      it "is trained to fractions if it is an Array, which is declared float" do
        weights = tf.variable([0, 0])
        step = descent(0.1).minimize(tf.reduce_mean(tf.square(weights - 3)))

        expect(value_after(step, weights)).to be_values([0.3, 0.3])
      end
    end
  end
end
