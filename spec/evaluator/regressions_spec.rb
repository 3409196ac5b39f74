# frozen_string_literal: true

# Each of these once gave a wrong answer. The right values come from arithmetic, PyTorch or TensorFlow.
RSpec.describe "regressions", numerics: :tensorflow do
  include Graphs

  def descent(rate) = TensorStream::Train::GradientDescentOptimizer.new(rate)

  def adam(rate) = TensorStream::Train::AdamOptimizer.new(rate)

  def value_after(steps, fetch)
    session = started
    steps.each { |step| session.run(step) }
    session.run(fetch)
  end

  describe "in loops" do
    let(:w) { tf.placeholder(:float32) }
    let(:x) { tf.placeholder(:float32) }
    let(:n) { tf.placeholder(:int32) }

    it "differentiates a row that is broadcast and read only in a branch" do
      y = tf.map_fn(->(row) { tf.cond(row > 0, w * tf.broadcast_to(row, [2]), w) }, x)

      expect(evaluate(grad(y, w), feed_dict: {w => [1.0, 2.0], x => [3.0, 4.0]})).to be_values([7.0, 7.0])
    end

    it "differentiates a row that is transposed and read only by an inner loop" do
      scores = ->(key) { tf.map_fn(->(query) { tf.matmul(query * w, tf.transpose(key)) }, x) }
      y = tf.map_fn(scores, x)
      feed_dict = {w => [[1.0, 2.0], [3.0, 4.0]], x => [[[3.0, 4.0], [1.0, 2.0]], [[5.0, 6.0], [7.0, 8.0]]]}

      expect(evaluate(grad(y, w), feed_dict:)).to be_values([[128.0, 200.0], [128.0, 200.0]])
    end

    it "differentiates a value that is read only by an inner loop with no iterations" do
      add_roots = lambda do |(row, length)|
        root = tf.sqrt(row)
        tf.while_loop(->(i, _) { i < length }, ->(i, sum) { [i + 1, sum + root] }, [0, row]).last
      end
      y = tf.map_fn(add_roots, [x, n])

      expect(evaluate(grad(y, x), feed_dict: {x => [4.0, 4.0], n => [0, 2]})).to be_values([1.0, 1.5])
    end

    it "differentiates a value of a fed shape that is read only in an inner loop's untaken branch" do
      use = tf.placeholder(:float32)
      maybe_add = lambda do |row|
        doubled = row * 2.0
        step = ->(i, sum) { [i + 1, tf.cond(use > 0, sum + doubled, sum)] }
        tf.while_loop(->(i, _) { i < 2 }, step, [0, row]).last
      end
      y = tf.map_fn(maybe_add, tf.reshape(x, [n, -1]))

      expect(evaluate(grad(y, x), feed_dict: {x => [1.0, 2.0, 3.0, 4.0], n => 2, use => -1.0})).to be_values([1.0] * 4)
    end

    it "keeps the parts of a nested state, and their types" do
      step = ->(i, (count, values)) { [i + 1, [count + 1, values * 2.0]] }
      result = tf.while_loop(->(i, _) { i < 3 }, step, [0, [c(1), c([1.5, 2.0])]])

      expect(evaluate(result)).to be_values([3, [4, [12.0, 16.0]]])
    end
  end

  describe "in variables" do
    def scoped_weight(scope, value)
      tf.variable_scope(scope) do
        tf.variable_scope("h") { tf.get_variable("w", shape: [], initializer: tf.constant_initializer(value)) }
      end
    end

    it "keeps those of nested variable scopes apart" do
      weights = [scoped_weight("gen", 1.0), scoped_weight("disc", 2.0)]

      expect(started.run(weights)).to be_values([1.0, 2.0])
    end

    it "keeps those of one name under two name scopes apart" do
      first = tf.name_scope("layer1") { tf.variable(1.0, name: "w") }
      second = tf.name_scope("layer2") { tf.variable(2.0, name: "w") }

      expect(started.run(first, second)).to be_values([1.0, 2.0])
    end

    it "filters a collection by scope" do
      tf.variable_scope("gen") { tf.variable(1.0, name: "w") }
      tf.variable_scope("disc") { tf.variable(1.0, name: "w") }

      expect(tf.get_collection(TensorStream::GraphKeys::TRAINABLE_VARIABLES, scope: "gen").map(&:name)).to eq(["gen/w"])
    end

    it "lists a reused one once" do
      tf.variable_scope("d", reuse: false) { tf.get_variable("w", shape: []) }
      tf.variable_scope("d", reuse: true) { tf.get_variable("w", shape: []) }

      expect(tf.trainable_variables.size).to eq(1)
    end

    it "starts a copy of a get_variable equal to it" do
      original = tf.get_variable("a", shape: [2, 2])
      copy = tf.variable(original.initialized_value)
      session = started

      expect(session.run(copy)).to eq(session.run(original))
    end
  end

  describe "in training" do
    it "scales the gradient by grad_loss" do
      w = tf.variable([1.0])
      step = descent(0.5).minimize(w * 2.0, grad_loss: c([10.0]))

      expect(value_after([step], w)).to be_values([-9.0])
    end

    it "skips a nil gradient" do
      stepped = tf.variable(1.0)
      skipped = tf.variable(1.0)
      step = descent(0.5).apply_gradients([[c(1.0), stepped], [nil, skipped]])

      expect(value_after([step], [stepped, skipped])).to be_values([0.5, 1.0])
    end

    it "keeps two Adam optimizers apart, one for each variable, as in a GAN" do
      variables = [tf.variable(1.0), tf.variable(1.0)]
      steps = variables.map { |w| adam(0.1).minimize(w * w, var_list: [w]) }

      expect(value_after(steps * 3, variables)).to all(be_values(0.7015863060951233))
    end

    it "trains a wide row whose id is in a batch 128 times" do
      table = tf.variable(tf.ones([2, 512]))
      step = descent(0.001).minimize(tf.reduce_mean(tf.gather(table, [0] * 128)))

      expect(value_after([step] * 100, table[0][0])).to be_values(0.9998033046722412)
    end

    it "leaves a float16 weight alone where Adam gets a zero gradient" do
      w = tf.variable([1.0, 2.0], dtype: :float16)
      step = adam(0.5).minimize(tf.reduce_sum(w * c([1.0, 0.0], dtype: :float16)))

      expect(value_after([step], w[1])).to be_values(2.0)
    end
  end

  describe "in gradients" do
    it "places that of a slice from a negative start" do
      x = c([1.0, 2.0, 3.0])

      expect(evaluate(grad(tf.slice(x, [-2], [2]), x))).to be_values([0.0, 1.0, 1.0])
    end

    it "gives clip_by_global_norm a slope of 1 at zero" do
      x = tf.zeros([3])
      clipped, _norm = tf.clip_by_global_norm([x], 2.0)

      expect(evaluate(grad(clipped.first, x))).to be_values([1.0, 1.0, 1.0])
    end

    it "gives relu a slope of 0 at 0" do
      x = c([0.0])

      expect(evaluate(grad(tf.nn.relu(x), x))).to be_values([0.0])
    end
  end

  describe "in random ops" do
    it "draws anew on each run, with a graph seed and an op seed" do
      tf.set_random_seed(1)
      dropped = tf.nn.dropout(tf.ones([64]), 0.5, seed: 2)
      session = tf.session

      expect(session.run(dropped)).not_to eq(session.run(dropped))
    end

    it "drops nothing when fed a keep_prob of 1" do
      keep_prob = tf.placeholder(:float32)
      dropped = tf.nn.dropout(tf.ones([200_000]), keep_prob, seed: 75)
      changed = tf.reduce_sum(tf.cast(tf.not_equal(dropped, 1.0), :int32))

      expect(evaluate(changed, feed_dict: {keep_prob => 1.0})).to eql(0)
    end

    it "refuses a keep_prob of 0, as it does 0.0" do
      expect { evaluate(tf.nn.dropout(c([1.0, 2.0]), 0)) }.to be_refused
    end

    it "uses the low bits of an int64" do
      draws = tf.random_uniform([200], dtype: :int64, minval: 0, maxval: 2**62)

      expect(evaluate(draws % 2).uniq.sort).to eql([0, 1])
    end
  end

  describe "in float16" do
    def half(values) = c(values, dtype: :float16)

    it "clips by a norm whose squares overflow" do
      clipped = tf.cast(tf.clip_by_norm(half([300.0, 400.0]), 1.0), :float32)

      expect(evaluate(tf.round(clipped * 100.0))).to be_values([60.0, 80.0])
    end

    it "takes the logsumexp of 70,000 entries" do
      total = tf.reduce_logsumexp(tf.zeros([70_000], dtype: :float16))

      expect(evaluate(tf.round(total))).to be_values(11.0)
    end

    it "differentiates the mean of 70,000 entries" do
      x = tf.ones([70_000], dtype: :float16)
      total_slope = tf.reduce_sum(grad(tf.reduce_mean(x), x))

      expect(evaluate(tf.round(total_slope))).to be_values(1.0)
    end

    it "differentiates layer_norm with an outlier" do
      scale = tf.ones([4], dtype: :float16)
      normalized = tf.nn.layer_norm(half([[600.0, 0.0, 0.0, -8.0]]), scale, nil)

      expect(evaluate(tf.round(grad(normalized, scale) * 10.0))).to be_values([17.0, -6.0, -6.0, -6.0])
    end

    it "normalizes zeros to zeros" do
      expect(evaluate(tf.math.l2_normalize(tf.zeros([2], dtype: :float16)))).to be_values([0.0, 0.0])
    end

    it "keeps the zeros of a mask that is multiplied by -1e9" do
      expect(evaluate((half([0.0, 1.0]) * -1e9)[0])).to be_values(-0.0)
    end
  end

  describe "in other ops" do
    let(:pixels) { c([10, 200], dtype: :uint8) }

    it "refuses an unknown type" do
      expect { evaluate(tf.cast(c([1.5]), :in32)) }.to raise_value_error(/unknown element type/)
    end

    it "does not broadcast labels of another shape" do
      labels = c([0.0, 1.0, 1.0])

      expect { evaluate(tf.nn.sigmoid_cross_entropy_with_logits(logits: tf.ones([3, 1]), labels:)) }
        .to raise_value_error(/labels/)
    end

    it "truncates the fractional lengths of a sequence_mask" do
      expect(evaluate(tf.sequence_mask(c([1.5, 2.5]), 3))).to eq([[true, false, false], [true, true, false]])
    end

    it "keeps a long float32 running sum from drifting" do
      expect(evaluate(tf.cumsum(tf.fill([1_000_000], 0.1))[999_999])).to be_values(100_000.0)
    end

    it "averages eight equal nanosecond timestamps" do
      timestamp = 1_790_000_000_000_000_000

      expect(evaluate(tf.reduce_mean(c([timestamp] * 8, dtype: :int64)))).to eql(timestamp)
    end

    it "compares pixels with a literal beyond uint8" do
      expect(evaluate(pixels < 256)).to eq([true, true])
    end

    it "clips pixels to a bound beyond uint8" do
      expect(evaluate(tf.clip_by_value(pixels, 0, 256))).to eql([10, 200])
    end
  end
end
