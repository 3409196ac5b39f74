# frozen_string_literal: true

RSpec.describe "an elementwise expression of slices", numerics: :tensorflow do
  include Graphs

  let(:x) { tf.placeholder(:float32) }
  let(:rows) { Array.new(70) { |row| Array.new(72) { |column| (row * 5 + column * column) % 17 - 8.0 } } }
  let(:feed_dict) { {x => rows} }

  def kernels(fetch) = TensorStreamRs.explain(fetch, feed_dict:).steps.map(&:kernel)

  it "reads the parts of a split where they lie" do
    first, second, third = tf.split(x, 3, axis: 1)
    gated = first * second - third
    expected = rows.map { |row| row.each_slice(24).to_a.transpose.map { |a, b, c| a * b - c } }

    expect(kernels(gated)).to eq(%w[mul+sub])
    expect(evaluate(gated, feed_dict:)).to eq(expected)
  end

  it "reads a block from the middle, and sums it" do
    total = tf.reduce_sum(tf.square(tf.slice(x, [3, 5], [60, 33])), 0)
    expected = rows[3, 60].transpose[5, 33].map { |column| column.sum { |value| value**2 } }

    expect(kernels(total)).to eq(%w[square+sum])
    expect(evaluate(total, feed_dict:)).to eq(expected)
  end

  it "reads a slice in another shape" do
    negated = -tf.reshape(tf.slice(x, [0, 8], [70, 20]), [-1, 7])

    expect(kernels(negated).size).to eq(1)
    expect(evaluate(negated, feed_dict:)).to eq(rows.flat_map { |row| row[8, 20] }.map(&:-@).each_slice(7).to_a)
  end

  it "copies a slice that is broadcast" do
    shifted = x - tf.slice(x, [4, 0], [1, 72])

    expect(evaluate(shifted, feed_dict:)).to eq(rows.map { |row| row.zip(rows[4]).map { |a, b| a - b } })
  end

  it "copies rows that are reversed" do
    expect(evaluate(-tf.reverse(x, [0]), feed_dict:)).to eq(rows.reverse.map { |row| row.map(&:-@) })
  end

  it "keeps a slice that is fetched too" do
    part = tf.slice(x, [0, 40], [70, 32])
    expected = rows.map { |row| row.last(32) }

    expect(evaluate([part, -part], feed_dict:)).to eq([expected, expected.map { |row| row.map(&:-@) }])
  end
end
