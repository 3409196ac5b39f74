# frozen_string_literal: true

RSpec.describe "static shapes of generated graphs" do
  let(:tf) { TensorStream }
  let(:random) { Random.new(11) }
  let(:feeds) { {} }

  def pick(choices) = choices.to_a.sample(random: random)

  def numbers(count, range) = Array.new(count) { pick(range) }

  # A placeholder of this shape, some of whose lengths are kept from the builder.
  def input(dims)
    tf.placeholder(:float32, shape: dims.map { |length| length if random.rand < 0.8 }).tap do |placeholder|
      feeds[placeholder] = dims.reverse.reduce(1.0) { |item, length| Array.new(length, item) }
    end
  end

  # Each takes a tensor, its real shape and one of its axes.
  steps = [
    ->(x, dims, _) { x + input(dims.map { |length| (length == 1) ? pick(1..3) : pick([1, length]) }.drop(pick(0..1))) },
    ->(x, _, axis) { tf.reduce_sum(x, axis, keepdims: pick([true, false])) },
    ->(x, _, axis) { tf.reduce_logsumexp(x, [axis]) },
    ->(x, _, axis) { tf.cast(tf.argmax(x, axis), :float32) },
    ->(x, _, axis) { tf.expand_dims(x, axis) },
    ->(x, _, _) { tf.squeeze(x) },
    ->(x, dims, _) { tf.transpose(x, dims.each_index.to_a.shuffle(random: random)) },
    ->(x, _, axis) { tf.reshape(x, [tf.shape(x)[axis], -1]) },
    ->(x, _, axis) { tf.stack([x, x], axis: axis) },
    ->(x, dims, axis) { [tf.unstack(x, num: dims[axis], axis: axis)].flatten.last },
    ->(x, dims, axis) { tf.concat([x, input(dims.dup.tap { |other| other[axis] = 2 })], axis) },
    ->(x, _, axis) { pick(tf.split(x, [1, -1], axis: axis)) },
    ->(x, dims, _) { tf.tile(x, numbers(dims.size, 0..2)) },
    ->(x, dims, _) { tf.pad(x, dims.map { numbers(2, 0..1) }) },
    ->(x, _, axis) { tf.gather(x, pick([0, [0, 0], [[0]]]), axis: axis) },
    ->(x, _, _) { tf.gather_nd(x, [[0], [0]]) },
    ->(x, dims, _) { tf.slice(x, dims.map { |length| pick(0...length) }, dims.map { pick([-1, 1]) }) },
    ->(x, dims, _) { pick(1..dims.size).then { |count| tf.strided_slice(x, numbers(count, -4..4), numbers(count, -4..4), numbers(count, [-2, -1, 1, 2])) } },
    ->(x, _, _) { x[Range.new(pick(-3..2), pick(-3..3), pick([true, false]))] },
    ->(x, dims, _) { tf.top_k(x, pick(1..dims.last)).first },
    ->(x, dims, _) { tf.matmul(tf.expand_dims(x, -2), input([pick(1..2), dims.last]), transpose_b: true) },
    ->(x, dims, _) { tf.where(input(dims.first(1)) > 0, x, x) },
    ->(x, _, axis) { tf.one_hot(tf.cast(x, :int32), 2, axis: axis) },
    ->(_, _, _) { tf.nn.conv2d(input([1, *numbers(2, 5..7), 1]), input([*numbers(2, 1..3), 1, 2]), numbers(2, 1..3), pick(%w[SAME VALID]), dilations: numbers(2, 1..2)) },
    ->(_, _, _) { tf.nn.max_pool(input([1, *numbers(2, 3..6), 2]), numbers(2, 1..3), numbers(2, 1..3), pick(%w[SAME VALID])) }
  ]

  it "never contradicts the engine" do
    session = tf.session(:rust_evaluator)
    known = 0
    150.times do
      feeds.clear
      x = input(dims = numbers(pick(1..3), 1..4))
      4.times do
        x = instance_exec(x, dims, pick(-dims.size...dims.size), &pick(steps))
        dims = session.run(tf._op(:shape, x), feed_dict: feeds)
        static = x.shape.shape || Array.new(dims.size)
        known += static.compact.size
        expect(static).to match(dims.map { |length| eq(length).or(be_nil) }), "#{x.operation} declares #{static}, but gives #{dims}"
        break if dims.empty? || dims.include?(0)
      end
    end
    expect(known).to be > 500
  end
end
