# frozen_string_literal: true

# The reference is the same graph in float64, which other specs check against PyTorch and central differences.
RSpec.describe "float16", numerics: :tensorflow do
  include Graphs

  include_context "with files"

  # A constant of the type of `x`.
  def like(x, value) = c(value, dtype: x.data_type)

  def row(x) = tf.reshape(x, [1, -1])

  describe "rounds once" do
    # Within one unit in the last place, of a normal and of a subnormal number.
    def be_rounding_of(double)
      rounded = evaluate(tf.cast(c(evaluate(double), dtype: :float64), :float16))
      be_values(rounded, relative: 2.0**-10, absolute: 2.0**-24)
    end

    def value_and_gradient(x, function)
      y = instance_exec(x, &function)
      weighted = (y.shape.shape == [4]) ? y * like(x, [1.0, 0.5, -2.0, 0.25]) : y
      [y, grad(weighted, x)]
    end

    # Defines an example for each input. The block builds a function of the input, in either type.
    def self.in_function(name, *inputs, &function)
      inputs.each do |input|
        it "in #{name} and its gradient, at #{input}" do
          value, gradient = value_and_gradient(c(input, dtype: :float16), function)
          exact_value, exact_gradient = value_and_gradient(c(input, dtype: :float64), function)

          expect(value.data_type).to eq(:float16)
          expect(gradient.data_type).to eq(:float16)
          expect(evaluate(value)).to be_rounding_of(exact_value)
          expect(evaluate(gradient)).to be_rounding_of(exact_gradient)
        end
      end
    end

    large = [600.0, -300.0, 0.0, 424.0]
    small = [2.0**-13, -2.0**-14, 2.0**-12, 2.0**-15]
    tails = [-9.0, -4.5, 4.5, 9.0]
    near_one = [0.99951171875, -0.9990234375, 0.5, 0.0]
    zeros = [0.0] * 4

    in_function("math.l2_normalize", large, small) { |x| tf.math.l2_normalize(x) }
    in_function("nn.l2_normalize", large) { |x| tf.nn.l2_normalize(x, axis: 0) }
    in_function("clip_by_norm", large, small, zeros) { |x| tf.clip_by_norm(x, 1.0) }
    in_function("clip_by_norm to a tiny norm", small) { |x| tf.clip_by_norm(x, 1e-4) }
    in_function("clip_by_global_norm", large, small, zeros) { |x| tf.clip_by_global_norm([x], 2.0)[0][0] }
    in_function("l2_loss", [300.0, 100.0, 0.0, 1.0]) { |x| tf.nn.l2_loss(x) }

    in_function("reduce_logsumexp", large, tails) { |x| tf.reduce_logsumexp(x) }
    in_function("reduce_mean", [600.0, 600.0, 600.0, 400.0]) { |x| tf.reduce_mean(x * 100) }
    in_function("reduce_prod", [512.0, 512.0, 2.0**-9, 2.0**-9]) { |x| tf.reduce_prod(x) }
    in_function("cumprod", [2.0**-14, 2.0**-14, 512.0, 512.0]) { |x| tf.cumprod(x) }
    in_function("add_n", [60_000.0, 1.0, 0.0, -40_000.0]) { |x| tf.add_n([x, x, -x]) }
    in_function("einsum", large) { |x| tf.einsum("i,i,i->i", x, x, like(x, [2.0**-10] * 4)) }

    in_function("a variance", [400.0, 0.0, 0.0, -8.0]) { |x| tf.nn.moments(x, [0])[1] }
    in_function("layer_norm", large, small) { |x| tf.nn.layer_norm(x, nil, nil) }
    in_function("layer_norm's weights", tails) { |x| tf.nn.layer_norm(like(x, [600.0, 0.0, 0.0, -8.0]), x, x) }
    in_function("batch_normalization", small) do |x|
      tf.nn.batch_normalization(x, like(x, 0.0), like(x, 0.0), nil, nil, 1e-8)
    end

    in_function("softmax", tails) { |x| tf.nn.softmax(x) }
    in_function("log_softmax", tails, large) { |x| tf.nn.log_softmax(x) }
    in_function("the softmax cross-entropy", tails, large) do |x|
      tf.nn.softmax_cross_entropy_with_logits(logits: row(x), labels: like(x, [[0.0, 0.0, 0.25, 0.75]]))
    end
    in_function("the sparse cross-entropy", tails, large) do |x|
      tf.nn.sparse_softmax_cross_entropy_with_logits(logits: row(x), labels: [2])
    end
    in_function("the sigmoid cross-entropy", tails) do |x|
      tf.nn.sigmoid_cross_entropy_with_logits(logits: x, labels: like(x, [0.0, 1.0, 1.0, 0.0]))
    end

    in_function("silu", tails) { |x| tf.nn.silu(x) }
    in_function("gelu", large, near_one) { |x| tf.nn.gelu(x) }
    in_function("approximate gelu", large, near_one) { |x| tf.nn.gelu(x, approximate: true) }
    in_function("softplus", tails, large) { |x| tf.nn.softplus(x) }
    in_function("elu", tails, small) { |x| tf.nn.elu(x) }
    in_function("leaky_relu", large) { |x| tf.nn.leaky_relu(x, 1e-5) }
    in_function("sigmoid", tails) { |x| tf.sigmoid(x) }
    in_function("tanh", [-4.0, 3.0, 0.5, 0.0]) { |x| tf.tanh(x) }

    in_function("erf", large, near_one) { |x| tf.erf(x) }
    in_function("asin", near_one) { |x| tf.asin(x) }
    in_function("atan", large) { |x| tf.atan(x) }
    in_function("rsqrt", [2.0**-9, 1.0, 600.0, 60_000.0]) { |x| tf.rsqrt(x) }
    in_function("a quotient", [300.0, -600.0, 2.0, 9000.0]) { |x| like(x, 60_000.0) / x }
    in_function("a square", [200.0, -3.0, 0.0, 0.5]) { |x| tf.square(x) * 2.0**-4 }
    in_function("a cube", tails) { |x| x**3 }
  end

  describe "shares a gradient among 131,072 elements" do
    let(:x) { tf.ones([2**17], dtype: :float16) }

    %i[reduce_mean reduce_max reduce_logsumexp].each do |reduction|
      it "in #{reduction}" do
        expect(evaluate(grad(tf.public_send(reduction, x), x)).uniq).to eq([2.0**-17])
      end
    end

    it "in moments" do
      mean, _variance = tf.nn.moments(x, [0])

      expect(evaluate(grad(mean, x)).uniq).to eq([2.0**-17])
    end
  end

  describe "totals a gradient over 10,000 iterations" do
    let!(:x) { c(1.0, dtype: :float16) }
    let(:rows) { tf.ones([10_000], dtype: :float16) }

    it "of a plain body" do
      total = grad(tf.map_fn(->(row) { row * x }, rows), x)

      expect(evaluate(total, as: :tensor)).to have_attributes(dtype: :float16, to_a: 10_000.0)
    end

    it "of a body with a branch" do
      total = grad(tf.map_fn(->(row) { tf.cond(row > 0, row * x, row) }, rows), x)

      expect(evaluate(total, as: :tensor)).to have_attributes(dtype: :float16, to_a: 10_000.0)
    end
  end

  it "decays a rate past step 65,504" do
    rate = tf.train.exponential_decay(c(0.5, dtype: :float16), c(200_000), 100_000, 0.5)

    expect(rate.data_type).to eq(:float16)
    expect(evaluate(rate)).to eq(0.125)
  end

  describe "in optimizers" do
    def weights_after_two_steps(optimizer, dtype)
      tf.reset_default_graph
      weights = tf.variable([1.0, 1.0, 1.0, 2.0**-10], dtype:)
      gradients = like(weights, [0.0, 2.0**-14, 1000.0, 4096.0])
      step = optimizer.minimize(tf.reduce_sum(weights * gradients), var_list: [weights])
      session = started
      2.times { session.run(step) }
      session.run(weights)
    end

    {
      TensorStream::Train::GradientDescentOptimizer => [2.0**-26],
      TensorStream::Train::MomentumOptimizer => [2.0**-10, 0.9],
      TensorStream::Train::AdagradOptimizer => [0.25],
      TensorStream::Train::AdadeltaOptimizer => [100.0],
      TensorStream::Train::AdamOptimizer => [0.25],
      TensorStream::Train::RMSPropOptimizer => [0.25]
    }.each do |optimizer, settings|
      it "steps #{optimizer} as float64 does, with zero, tiny and huge gradients" do
        half = weights_after_two_steps(optimizer.new(*settings), :float16)
        double = weights_after_two_steps(optimizer.new(*settings), :float64)

        expect(half).to be_values(double, relative: 2.0**-9)
      end
    end

    it "resumes Adam from a checkpoint" do
      weights = tf.variable([1.0, 2.0], dtype: :float16)
      loss = tf.reduce_sum(weights * like(weights, [2.0**-14, 1000.0]))
      step = TensorStream::Train::AdamOptimizer.new(0.25).minimize(loss)
      session = started
      saver = TensorStream::Train::Saver.new
      session.run(step)
      saver.save(session, folder)

      session.run(tf.global_variables_initializer)
      saver.restore(session, folder)
      session.run(step)
      expect(session.run(weights)).to be_values([0.5, 1.5], relative: 1e-2)
    end
  end
end
