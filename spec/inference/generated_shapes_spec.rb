# frozen_string_literal: true

RSpec.describe "static shapes of generated graphs" do
  include Graphs

  let(:random) { Random.new(11) }
  let(:feeds) { {} }

  def pick(choices) = choices.to_a.sample(random:)

  def numbers(count, range) = Array.new(count) { pick(range) }

  # A placeholder of this shape, some of whose lengths are kept from the builder.
  def input(dims)
    declared = dims.map { |length| length if random.rand < 0.8 }
    placeholder = tf.placeholder(:float32, shape: declared)
    feeds[placeholder] = dims.reverse.reduce(1.0) { |item, length| Array.new(length, item) }
    placeholder
  end

  steps = %i[
    broadcast sum logsumexp argmax expand_dims squeeze transpose reshape stack unstack concat split tile pad gather
    gather_nd slice strided_slice range top_k matmul where one_hot conv2d max_pool
  ]

  # Applies one op to `x`, whose real shape is `dims`.
  def apply(step, x, dims, axis)
    case step
    when :broadcast then x + input(broadcastable_with(dims))
    when :sum then tf.reduce_sum(x, axis, keepdims: pick([true, false]))
    when :logsumexp then tf.reduce_logsumexp(x, [axis])
    when :argmax then tf.cast(tf.argmax(x, axis), :float32)
    when :expand_dims then tf.expand_dims(x, axis)
    when :squeeze then tf.squeeze(x)
    when :transpose then tf.transpose(x, dims.each_index.to_a.shuffle(random:))
    when :reshape then tf.reshape(x, [tf.shape(x)[axis], -1])
    when :stack then tf.stack([x, x], axis:)
    when :unstack then [tf.unstack(x, num: dims[axis], axis:)].flatten.last
    when :concat then tf.concat([x, input(with_length(dims, axis, 2))], axis)
    when :split then pick(tf.split(x, [1, -1], axis:))
    when :tile then tf.tile(x, numbers(dims.size, 0..2))
    when :pad then tf.pad(x, dims.map { numbers(2, 0..1) })
    when :gather then tf.gather(x, pick([0, [0, 0], [[0]]]), axis:)
    when :gather_nd then tf.gather_nd(x, [[0], [0]])
    when :slice then tf.slice(x, dims.map { |length| pick(0...length) }, dims.map { pick([-1, 1]) })
    when :strided_slice then strided_slice(x, pick(1..dims.size))
    when :range then x[Range.new(pick(-3..2), pick(-3..3), pick([true, false]))]
    when :top_k then tf.top_k(x, pick(1..dims.last)).first
    when :matmul then tf.matmul(tf.expand_dims(x, -2), input([pick(1..2), dims.last]), transpose_b: true)
    when :where then tf.where(input(dims.first(1)) > 0, x, x)
    when :one_hot then tf.one_hot(tf.cast(x, :int32), 2, axis:)
    when :conv2d then convolution
    when :max_pool then pooling
    end
  end

  def broadcastable_with(dims)
    lengths = dims.map { |length| (length == 1) ? pick(1..3) : pick([1, length]) }
    lengths.drop(pick(0..1))
  end

  def with_length(dims, axis, length)
    changed = dims.dup
    changed[axis] = length
    changed
  end

  def strided_slice(x, axis_count)
    starts = numbers(axis_count, -4..4)
    stops = numbers(axis_count, -4..4)
    strides = numbers(axis_count, [-2, -1, 1, 2])
    tf.strided_slice(x, starts, stops, strides)
  end

  def convolution
    image = input([1, *numbers(2, 5..7), 1])
    filter = input([*numbers(2, 1..3), 1, 2])
    tf.nn.conv2d(image, filter, numbers(2, 1..3), pick(%w[SAME VALID]), dilations: numbers(2, 1..2))
  end

  def pooling
    image = input([1, *numbers(2, 3..6), 2])
    tf.nn.max_pool(image, numbers(2, 1..3), numbers(2, 1..3), pick(%w[SAME VALID]))
  end

  it "never contradict the engine" do
    session = tf.session(:rust_evaluator)
    known_lengths = 0

    150.times do
      feeds.clear
      dims = numbers(pick(1..3), 1..4)
      x = input(dims)
      4.times do
        axis = pick(-dims.size...dims.size)
        x = apply(pick(steps), x, dims, axis)
        dims = session.run(op(:shape, x), feed_dict: feeds)
        static = x.shape.shape || Array.new(dims.size)
        known_lengths += static.compact.size

        right_or_unknown = dims.map { |length| eq(length).or(be_nil) }
        expect(static).to match(right_or_unknown), "#{x.operation} declares #{static}, but gives #{dims}"
        break if dims.empty? || dims.include?(0)
      end
    end
    expect(known_lengths).to be > 500
  end
end
