# frozen_string_literal: true

RSpec.describe "ops that are lowered while running", numerics: :tensorflow do
  include Graphs

  it "follow each change of shape, of axis and of values between runs" do
    flat, shape, axis = tf.placeholder(:float32), tf.placeholder(:int32), tf.placeholder(:int32)
    sums = tf.reduce_sum(tf.reshape(flat, shape) * 2, axis)
    session = tf.session
    runs = [[1, [2, 3], 0], [11, [2, 3], 0], [11, [2, 3], 1], [11, [3, 2], 1], [1, [2, 3], 0]]
    results = runs.map { |first, lengths, along| session.run(sums, feed_dict: {flat => [*first..first + 5], shape => lengths, axis => along}) }
    expect(results).to eq([[10, 14, 18], [50, 54, 58], [72, 90], [46, 54, 62], [10, 14, 18]])
  end

  it "decode with a growing cache as the unrolled steps do" do
    random = Random.new(3)
    w = tf.constant(Array.new(4) { Array.new(8) { random.rand(-1.0..1.0) } })
    step = lambda do |x, cache|
      query, key = tf.split(tf.matmul(x, w), 2, axis: 1)
      cache = tf.concat([cache, key], 0)
      [tf.tanh(x + tf.matmul(tf.nn.softmax(tf.matmul(query, cache, transpose_b: true)), cache)), cache]
    end
    start = [tf.ones([1, 4]), tf.zeros([0, 4])]
    looped = tf.while_loop(->(i, *) { i < 6 }, ->(i, *state) { [i + 1, *step.call(*state)] }, [0, *start]).drop(1)
    session = tf.session
    expected = session.run((1..6).reduce(start) { |state, _| step.call(*state) })
    2.times { expect(session.run(looped)).to be_values(expected, absolute: 1e-5) }
  end
end
