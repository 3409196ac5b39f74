# frozen_string_literal: true

RSpec.describe "the arguments of the added functions" do
  include Graphs

  def floats(*shape) = tf.placeholder(:float32, shape:)

  def ints(*shape) = tf.placeholder(:int32, shape:)

  # The message starts with the name of the function.
  def be_refused_by(function, complaint)
    raise_error(TensorStream::TensorStreamError, /\A#{function}: .*#{Regexp.escape(complaint)}/)
  end

  it "must have the right type" do
    expect { tf.erf(ints(2)) }.to be_refused_by(:erf, "must be floating-point, not int32")
    expect { tf.erf(nil) }.to be_refused_by(:erf, "not NilClass")
    expect { tf.logical_or(true, floats(2)) }.to be_refused_by(:logical_or, "y must be boolean")
    expect { tf.reduce_any(floats(2)) }.to be_refused_by(:reduce_any, "must be boolean")
    expect { tf.reduce_max(["a"]) }.to be_refused_by(:reduce_max, "must be numeric, not string")
    expect { tf.one_hot(floats(2), 3) }.to be_refused_by(:one_hot, "indices must be integer")
  end

  it "must have the right rank" do
    expect { tf.one_hot(ints(2), 3, on_value: [1, 2]) }.to be_refused_by(:one_hot, "must have rank 0")
    expect { tf.sequence_mask(ints(2), [3]) }.to be_refused_by(:sequence_mask, "maxlen must have rank 0")
    expect { tf.multinomial(floats(2), 1) }.to be_refused_by(:multinomial, "logits must have rank 2")
    expect { tf.gather_nd(floats(2), ints(1, 2)) }.to be_refused_by(:gather_nd, "2 coordinates are too many for rank 1")
  end

  it "must name axes that exist, once each" do
    expect { tf.reduce_max(floats(2, 3), 2) }.to be_refused_by(:reduce_max, "axis 2 is out of range for rank 2")
    expect { tf.cumsum(floats(2), axis: -2) }.to be_refused_by(:cumsum, "out of range")
    expect { tf.reduce_min(floats(2, 3), [1, -1]) }.to be_refused_by(:reduce_min, "repeat")
    expect { tf.reduce_logsumexp(floats(2), 0.5) }.to be_refused_by(:reduce_logsumexp, "an axis must be an Integer")
    expect { tf.reverse(floats(2), nil) }.to be_refused_by(:reverse, "needs an axis")
  end

  it "must be among the choices" do
    expect { tf.index_reduce(floats(2), :median) }.to be_refused_by(:index_reduce, "kind must be one of max, min")
    expect { tf.sort(floats(2), direction: "UP") }.to be_refused_by(:sort, "ASCENDING, DESCENDING")
  end

  it "must give a shape that the result can have" do
    expect { tf.one_hot(ints(2), -3) }.to be_refused_by(:one_hot, "depth cannot be negative")
    expect { tf.scatter_nd(ints(1, 1), floats(1), [-1]) }.to be_refused_by(:scatter_nd, "negative length")
    expect { tf.broadcast_to(floats(2, 3), [1, 3]) }.to be_refused_by(:broadcast_to, "does not broadcast")
  end

  it "name the result" do
    expect(tf.erf(1, name: "a").name).to eq("a")
    expect(tf.nn.silu(1, name: "b").name).to eq("b")
    expect(tf.nn.max_pool(floats(1, 1, 2, 2), 2, 2, "SAME", data_format: "NCHW", name: "c").name).to eq("c")
  end

  describe "of clipping" do
    it "must have bounds in order" do
      expect { tf.clip_by_value(floats(2), 1, 0) }.to be_refused_by(:clip_by_value, "lower bound 1 is above")
    end

    it "must have tensors and a positive norm" do
      expect { tf.clip_by_global_norm([], 1) }.to be_refused_by(:clip_by_global_norm, "at least one tensor")
      expect { tf.clip_by_global_norm([floats(2)], 0) }.to be_refused_by(:clip_by_global_norm, "must be positive")
    end

    it "spread an infinite global norm as NaN" do
      clipped, _norm = tf.clip_by_global_norm([[1.0], [Float::INFINITY]], 1)

      expect(evaluate(clipped)).to be_values([[Float::NAN], [Float::NAN]])
    end
  end

  describe "of einsum" do
    let(:matrix) { floats(2, 3) }

    it "must have an equation that makes sense" do
      expect { tf.einsum("i-j", matrix) }.to be_refused_by(:einsum, "cannot read")
      expect { tf.einsum("ij->k", matrix) }.to be_refused_by(:einsum, "k is in no input")
      expect { tf.einsum("ij->ii", matrix) }.to be_refused_by(:einsum, "repeats a letter")
      expect { tf.einsum("...j->j", matrix) }.to be_refused_by(:einsum, "needs ...")
    end

    it "must have inputs that fit the equation" do
      expect { tf.einsum("ij,jk", matrix) }.to be_refused_by(:einsum, "takes 2 inputs, not 1")
      expect { tf.einsum("ijk", matrix) }.to be_refused_by(:einsum, "does not fit shape [2, 3]")
      expect { tf.einsum("...j", tf.placeholder(:float32)) }.to be_refused_by(:einsum, "known rank")
      expect { tf.einsum("ij,jk", matrix, floats(4, 2)) }.to be_refused_by(:einsum, "j has the lengths 3 and 4")
    end

    it "are refused in a run, if lengths differ but have the same product" do
      wide = tf.placeholder(:float32)
      tall = tf.placeholder(:float32)
      feed_dict = {wide => [[1.0] * 3] * 2, tall => [[1.0] * 2] * 3}

      expect { evaluate(tf.einsum("ij,ij", wide, tall), feed_dict:) }
        .to raise_error(TensorStream::InvalidArgumentError, /two lengths/)
    end
  end

  describe "of pools and convolutions" do
    let(:image) { floats(1, 4, 4, 2) }
    let(:filter) { floats(2, 2, 2, 1) }

    it "must have the right rank" do
      expect { tf.nn.max_pool(floats(4, 4), 2, 2, "SAME") }.to be_refused_by(:max_pool, "must have rank 4")
      expect { tf.nn.conv1d(image, floats(2, 2, 1), 1, "SAME") }.to be_refused_by(:conv1d, "must have rank 3")
      expect { tf.nn.conv2d_transpose(floats(1, 2, 2, 2), floats(2, 2, 1, 2), [4, 4], 2) }
        .to be_refused_by(:conv2d_transpose, "four lengths")
    end

    it "must have a window that moves over rows and columns alone" do
      expect { tf.nn.max_pool(image, [1, 2, 2, 2], 2, "SAME") }.to be_refused_by(:max_pool, "ksize must be")
      expect { tf.nn.avg_pool(image, 2, 0, "SAME") }.to be_refused_by(:avg_pool, "strides must be")
    end

    it "must have a known padding" do
      expect { tf.nn.conv2d(image, filter, [1, 1, 1, 1], "FULL") }.to be_refused_by(:conv2d, "padding must be one of")
      expect { tf.nn.conv2d(image, filter, 1, [[1, 1], [1, 1]]) }.to be_refused_by(:conv2d, "four pairs")
    end

    it "must agree on the channels" do
      expect { tf.nn.depthwise_conv2d(image, floats(2, 2, 3, 1), 1, "SAME") }
        .to be_refused_by(:depthwise_conv2d, "has 2 channels, but the filter takes 3")
    end
  end

  describe "of layer_norm" do
    it "must have a scale as long as a row" do
      expect { tf.nn.layer_norm(floats(2, 3), floats(2), nil) }
        .to be_refused_by(:layer_norm, "has length 2, but a row has 3")
    end

    it "must not have a negative epsilon" do
      expect { tf.nn.layer_norm(floats(2, 3), nil, nil, epsilon: -1) }.to be_refused_by(:layer_norm, "epsilon")
    end
  end

  describe "on the Ruby evaluator" do
    let(:session) { tf.session(:ruby_evaluator) }

    it "an added op is refused by name" do
      expect { session.run(tf.erf(1.0)) }.to raise_value_error(/erf.*Rust evaluator/)
    end

    it "a function that is made of other ops is refused by its own name" do
      _mean, variance = tf.nn.moments([1.0], [0])

      expect { session.run(variance) }.to raise_value_error(/moments.*Rust evaluator/)
    end
  end

  describe "multinomial" do
    let(:draws) { tf.multinomial([[0.0] * 10], 30) }

    it "draws classes in proportion, and never a masked one" do
      logits = [[1000.0, 1000 + Math.log(3), -Float::INFINITY]]
      counts = evaluate(tf.multinomial(logits, 4000, seed: 1)).first.tally

      expect(counts).to match(0 => be_within(120).of(1000), 1 => be_within(120).of(3000))
    end

    it "declares its type and its shape" do
      expect(draws.data_type).to eq(:int64)
      expect(draws.shape.shape).to eq([1, 30])
    end

    it "draws afresh on each run, though its inputs are constant" do
      session = tf.session

      expect(draws.is_const).to be(false)
      expect(session.run(draws)).not_to eq(session.run(draws))
    end
  end
end
