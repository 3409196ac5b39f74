# frozen_string_literal: true

RSpec.describe "ops that are lowered while running", numerics: :tensorflow do
  include Graphs

  it "follow each change of values, of axis and of shape between runs" do
    flat = tf.placeholder(:float32)
    shape = tf.placeholder(:int32)
    axis = tf.placeholder(:int32)
    sums = tf.reduce_sum(tf.reshape(flat, shape) * 2, axis)
    session = tf.session

    expect(session.run(sums, feed_dict: {flat => [*1..6], shape => [2, 3], axis => 0})).to eq([10, 14, 18])
    expect(session.run(sums, feed_dict: {flat => [*11..16], shape => [2, 3], axis => 0})).to eq([50, 54, 58])
    expect(session.run(sums, feed_dict: {flat => [*11..16], shape => [2, 3], axis => 1})).to eq([72, 90])
    expect(session.run(sums, feed_dict: {flat => [*11..16], shape => [3, 2], axis => 1})).to eq([46, 54, 62])
    expect(session.run(sums, feed_dict: {flat => [*1..6], shape => [2, 3], axis => 0})).to eq([10, 14, 18])
  end

  it "decode with a growing cache as the unrolled steps do" do
    random = Random.new(3)
    weights = c(Array.new(4) { Array.new(8) { random.rand(-1.0..1.0) } })
    decode = lambda do |token, cache|
      query, key = tf.split(tf.matmul(token, weights), 2, axis: 1)
      cache = tf.concat([cache, key], 0)
      attention = tf.nn.softmax(tf.matmul(query, cache, transpose_b: true))
      [tf.tanh(token + tf.matmul(attention, cache)), cache]
    end
    start = [tf.ones([1, 4]), tf.zeros([0, 4])]
    _, *looped = tf.while_loop(->(i, *) { i < 6 }, ->(i, *state) { [i + 1, *decode.call(*state)] }, [0, *start])
    unrolled = 6.times.reduce(start) { |state, _| decode.call(*state) }
    session = tf.session
    expected = session.run(unrolled)

    2.times { expect(session.run(looped)).to be_values(expected, absolute: 1e-5) }
  end
end
