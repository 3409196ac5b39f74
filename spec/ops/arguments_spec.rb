# frozen_string_literal: true

RSpec.describe "the arguments of the added functions" do
  def tf = TensorStream

  def x(*dims, type: :float32) = tf.placeholder(type, shape: dims)

  def ints(*dims) = x(*dims, type: :int32)

  {
    "tf.erf(ints(2))" => "must be floating-point, not int32",
    "tf.erf(nil)" => "not NilClass",
    "tf.logical_or(true, x(2))" => "y must be boolean",
    "tf.reduce_any(x(2))" => "must be boolean",
    "tf.reduce_max(['a'])" => "must be numeric, not string",
    "tf.reduce_max(x(2, 3), 2)" => "axis 2 is out of range for rank 2",
    "tf.reduce_min(x(2, 3), [1, -1])" => "repeat",
    "tf.reduce_logsumexp(x(2), 0.5)" => "an axis must be an Integer",
    "tf.index_reduce(x(2), :median)" => "kind must be one of max, min",
    "tf.cumsum(x(2), axis: -2)" => "out of range",
    "tf.clip_by_value(x(2), 1, 0)" => "lower bound 1 is above",
    "tf.clip_by_global_norm([], 1)" => "at least one tensor",
    "tf.clip_by_global_norm([x(2)], 0)" => "must be positive",
    "tf.one_hot(x(2), 3)" => "indices must be integer",
    "tf.one_hot(ints(2), -3)" => "depth cannot be negative",
    "tf.one_hot(ints(2), 3, on_value: [1, 2])" => "must have rank 0",
    "tf.gather_nd(x(2), ints(1, 2))" => "2 coordinates are too many for rank 1",
    "tf.scatter_nd(ints(1, 1), x(1), [-1])" => "negative length",
    "tf.broadcast_to(x(2, 3), [1, 3])" => "does not broadcast",
    "tf.reverse(x(2), nil)" => "needs an axis",
    "tf.sequence_mask(ints(2), [3])" => "maxlen must have rank 0",
    "tf.sort(x(2), direction: 'UP')" => "ASCENDING, DESCENDING",
    "tf.multinomial(x(2), 1)" => "logits must have rank 2",
    "tf.einsum('ij,jk', x(2, 3))" => "takes 2 inputs, not 1",
    "tf.einsum('i-j', x(2, 3))" => "cannot read",
    "tf.einsum('ijk', x(2, 3))" => "does not fit shape [2, 3]",
    "tf.einsum('ij->k', x(2, 3))" => "k is in no input",
    "tf.einsum('ij->ii', x(2, 3))" => "repeats a letter",
    "tf.einsum('...j->j', x(2, 3))" => "needs ...",
    "tf.einsum('...j', tf.placeholder(:float32))" => "known rank",
    "tf.einsum('ij,jk', x(2, 3), x(4, 2))" => "j has the lengths 3 and 4",
    "tf.nn.max_pool(x(4, 4), 2, 2, 'SAME')" => "must have rank 4",
    "tf.nn.max_pool(x(1, 4, 4, 2), [1, 2, 2, 2], 2, 'SAME')" => "ksize must be",
    "tf.nn.avg_pool(x(1, 4, 4, 2), 2, 0, 'SAME')" => "strides must be",
    "tf.nn.conv2d(x(1, 4, 4, 2), x(2, 2, 2, 1), [1, 1, 1, 1], 'FULL')" => "padding must be one of",
    "tf.nn.conv2d(x(1, 4, 4, 2), x(2, 2, 2, 1), 1, [[1, 1], [1, 1]])" => "four pairs",
    "tf.nn.depthwise_conv2d(x(1, 4, 4, 2), x(2, 2, 3, 1), 1, 'SAME')" => "has 2 channels, but the filter takes 3",
    "tf.nn.conv1d(x(1, 4, 4, 2), x(2, 2, 1), 1, 'SAME')" => "must have rank 3",
    "tf.nn.conv2d_transpose(x(1, 2, 2, 2), x(2, 2, 1, 2), [4, 4], 2)" => "four lengths",
    "tf.nn.layer_norm(x(2, 3), x(2), nil)" => "has length 2, but a row has 3",
    "tf.nn.layer_norm(x(2, 3), nil, nil, epsilon: -1)" => "epsilon"
  }.each do |source, complaint|
    it "refuses #{source}" do
      function = source[/(\w+)\(/, 1]
      expect { instance_eval(source) }.to raise_error(TensorStream::TensorStreamError, /\A#{function}: .*#{Regexp.escape(complaint)}/)
    end
  end

  it "gives the result the name that was asked for" do
    results = [tf.erf(1, name: "a"), tf.nn.silu(1, name: "b"), tf.nn.max_pool(x(1, 1, 2, 2), 2, 2, "SAME", data_format: "NCHW", name: "c")]
    expect(results.map(&:name)).to eq(%w[a b c])
  end

  it "refuses, when it runs, an einsum whose lengths differ but have the same product" do
    a, b = Array.new(2) { tf.placeholder(:float32) }
    feeds = {a => [[1.0] * 3] * 2, b => [[1.0] * 2] * 3}
    expect { tf.session.run(tf.einsum("ij,ij", a, b), feed_dict: feeds) }.to raise_error(TensorStream::InvalidArgumentError, /two lengths/)
  end

  it "spreads an infinite global norm as NaN" do
    clipped, = tf.clip_by_global_norm([[1.0], [Float::INFINITY]], 1)
    expect(tf.session.run(clipped).flatten).to all(be_nan)
  end

  it "is refused by name on the Ruby evaluator" do
    {erf: -> { tf.erf(1.0) }, moments: -> { tf.nn.moments([1.0], [0]).last }}.each do |function, build|
      TensorStream::Graph.create_default
      expect { tf.session(:ruby_evaluator).run(build.call) }.to raise_error(/#{function}.*Rust evaluator/)
    end
  end

  describe "multinomial" do
    it "draws classes in proportion, and never a masked one" do
      logits = [[1000.0, 1000 + Math.log(3), -Float::INFINITY]]
      counts = tf.session.run(tf.multinomial(logits, 4000, seed: 1)).first.tally
      expect(counts).to match(0 => be_within(120).of(1000), 1 => be_within(120).of(3000))
    end

    it "draws afresh on each run, though its inputs are constant" do
      draws = tf.multinomial([[0.0] * 10], 30)
      session = tf.session
      expect([draws.is_const, draws.data_type, draws.shape.shape]).to eq([false, :int64, [1, 30]])
      expect(session.run(draws)).not_to eq(session.run(draws))
    end
  end
end
