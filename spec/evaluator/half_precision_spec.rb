# frozen_string_literal: true

# The reference is the same graph in float64, which other specs check against PyTorch and central differences.
RSpec.describe "float16", numerics: :tensorflow do
  include Graphs

  def rounded(values) = tf.session.run(tf.cast(c(values, dtype: :float64), :float16))

  # One unit in the last place, of a normal and of a subnormal number.
  def be_rounded(values) = be_values(rounded(values), relative: 2.0**-10, absolute: 2.0**-24)

  def like(x, value) = c(value, dtype: x.data_type)

  def row(x) = tf.reshape(x, [1, -1])

  large = [600.0, -300.0, 0.0, 424.0]
  small = [2.0**-13, -2.0**-14, 2.0**-12, 2.0**-15]
  tails = [-9.0, -4.5, 4.5, 9.0]
  near_one = [0.99951171875, -0.9990234375, 0.5, 0.0]
  zeros = [0.0] * 4

  {
    "tf.math.l2_normalize(x)" => [large, small],
    "tf.nn.l2_normalize(x, axis: 0)" => [large],
    "tf.clip_by_norm(x, 1.0)" => [large, small, zeros],
    "tf.clip_by_norm(x, 1e-4)" => [small],
    "tf.clip_by_global_norm([x], 2.0)[0][0]" => [large, small, zeros],
    "tf.nn.l2_loss(x)" => [[300.0, 100.0, 0.0, 1.0]],
    "tf.reduce_logsumexp(x)" => [large, tails],
    "tf.reduce_mean(x * 100)" => [[600.0, 600.0, 600.0, 400.0]],
    "tf.reduce_prod(x)" => [[512.0, 512.0, 2.0**-9, 2.0**-9]],
    "tf.cumprod(x)" => [[2.0**-14, 2.0**-14, 512.0, 512.0]],
    "tf.add_n([x, x, -x])" => [[60_000.0, 1.0, 0.0, -40_000.0]],
    "tf.nn.moments(x, [0])[1]" => [[400.0, 0.0, 0.0, -8.0]],
    "tf.nn.layer_norm(x, nil, nil)" => [large, small],
    "tf.nn.layer_norm(like(x, [600.0, 0.0, 0.0, -8.0]), x, x)" => [tails],
    "tf.nn.batch_normalization(x, like(x, 0.0), like(x, 0.0), nil, nil, 1e-8)" => [small],
    "tf.einsum('i,i,i->i', x, x, like(x, [2.0**-10] * 4))" => [large],
    "tf.nn.softmax(x)" => [tails],
    "tf.nn.log_softmax(x)" => [tails, large],
    "tf.nn.softmax_cross_entropy_with_logits(logits: row(x), labels: like(x, [[0.0, 0.0, 0.25, 0.75]]))" => [tails, large],
    "tf.nn.sparse_softmax_cross_entropy_with_logits(logits: row(x), labels: [2])" => [tails, large],
    "tf.nn.sigmoid_cross_entropy_with_logits(logits: x, labels: like(x, [0.0, 1.0, 1.0, 0.0]))" => [tails],
    "tf.nn.silu(x)" => [tails],
    "tf.nn.gelu(x)" => [large, near_one],
    "tf.nn.gelu(x, approximate: true)" => [large, near_one],
    "tf.nn.softplus(x)" => [tails, large],
    "tf.nn.elu(x)" => [tails, small],
    "tf.nn.leaky_relu(x, 1e-5)" => [large],
    "tf.sigmoid(x)" => [tails],
    "tf.tanh(x)" => [[-4.0, 3.0, 0.5, 0.0]],
    "tf.erf(x)" => [large, near_one],
    "tf.asin(x)" => [near_one],
    "tf.atan(x)" => [large],
    "tf.rsqrt(x)" => [[2.0**-9, 1.0, 600.0, 60_000.0]],
    "like(x, 60_000.0) / x" => [[300.0, -600.0, 2.0, 9000.0]],
    "tf.square(x) * 2.0**-4" => [[200.0, -3.0, 0.0, 0.5]],
    "x**3" => [tails]
  }.each do |expression, inputs|
    inputs.each do |input|
      it "rounds #{expression} and its gradient once, at #{input}" do
        half, double = %i[float16 float64].map do |dtype|
          x = c(input, dtype:)
          y = binding.eval(expression) # standard:disable Security/Eval
          weighted = (y.shape.shape == [4]) ? y * like(x, [1.0, 0.5, -2.0, 0.25]) : y
          [y, grad(weighted, x)]
        end
        expect(half.map(&:data_type)).to eq(%i[float16 float16])
        half.zip(double) { |got, want| expect(tf.session.run(got)).to be_rounded(tf.session.run(want)) }
      end
    end
  end

  ["tf.reduce_mean(x)", "tf.reduce_max(x)", "tf.reduce_logsumexp(x)", "tf.nn.moments(x, [0])[0]"].each do |expression|
    it "shares the gradient of #{expression} among 131,072 elements" do
      x = tf.ones([131_072], dtype: :float16)
      expect(tf.session.run(grad(binding.eval(expression), x)).uniq).to eq([2.0**-17]) # standard:disable Security/Eval
    end
  end

  it "totals a gradient over 10,000 iterations" do
    x, rows = c(1.0, dtype: :float16), tf.ones([10_000], dtype: :float16)
    totals = [->(row) { row * x }, ->(row) { tf.cond(row > 0, row * x, row) }].map { |body| grad(tf.map_fn(body, rows), x) }
    expect(tf.session.run(totals, as: :tensor).map { |total| [total.dtype, total.to_a] }).to eq([[:float16, 10_000.0]] * 2)
  end

  it "decays a rate past step 65,504" do
    rate = TensorStream.train.exponential_decay(c(0.5, dtype: :float16), c(200_000), 100_000, 0.5)
    expect([rate.data_type, tf.session.run(rate)]).to eq([:float16, 0.125])
  end

  {
    GradientDescent: [2.0**-26], Momentum: [2.0**-10, 0.9], Adagrad: [0.25], Adadelta: [100.0], Adam: [0.25], RMSProp: [0.25]
  }.each do |name, settings|
    it "steps #{name} as float64 does, with zero, tiny and huge gradients" do
      half, double = %i[float16 float64].map do |dtype|
        weights = tf.variable([1.0, 1.0, 1.0, 2.0**-10], dtype:)
        loss = tf.reduce_sum(weights * like(weights, [0.0, 2.0**-14, 1000.0, 4096.0]))
        step = TensorStream::Train.const_get(:"#{name}Optimizer").new(*settings).minimize(loss, var_list: [weights])
        session = started
        2.times { session.run(step) }
        session.run(weights).tap { tf.reset_default_graph }
      end
      expect(half).to be_values(double, relative: 2.0**-9)
    end
  end

  it "resumes Adam from a checkpoint" do
    weights = tf.variable([1.0, 2.0], dtype: :float16)
    step = TensorStream::Train::AdamOptimizer.new(0.25).minimize(tf.reduce_sum(weights * like(weights, [2.0**-14, 1000.0])))
    session, saver = started, TensorStream::Train::Saver.new
    session.run(step)
    Dir.mktmpdir do |folder|
      saver.save(session, folder)
      session.run(tf.global_variables_initializer)
      saver.restore(session, folder)
    end
    session.run(step)
    expect(session.run(weights)).to be_values([0.5, 1.5], relative: 1e-2)
  end
end
