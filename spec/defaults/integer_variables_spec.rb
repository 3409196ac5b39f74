# frozen_string_literal: true

RSpec.describe "a variable of integers", numerics: :ruby do
  include Graphs

  def value_after(change, variable)
    session = started
    session.run(change)
    session.run(variable)
  end

  it "counts beyond int32" do
    count = tf.variable(2**31 - 1)

    expect(value_after(count.assign_add(1), count)).to eq(2**31)
  end

  it "is assigned a value beyond its type" do
    count = tf.variable(0)

    expect(value_after(count.assign(1_700_000_000_000), count)).to eq(1_700_000_000_000)
  end

  it "goes below zero though it is unsigned" do
    stock = tf.variable([1, 5], dtype: :uint8)
    total = tf.variable(1, dtype: :uint64)

    expect(value_after(stock.assign_sub(2), stock)).to eq([-1, 3])
    expect(value_after(total.assign_sub(2), total)).to eq(-1)
  end

  it "takes rows that its type cannot hold" do
    table = tf.variable([1, 2], dtype: :uint8)

    expect(value_after(tf.scatter_update(table, [0], [300]), table)).to eq([300, 2])
    expect(value_after(tf.scatter_add(table, [1, 1], [200, 200]), table)).to eq([1, 402])
  end

  it "outgrows its type in a loop" do
    level = tf.variable(0, dtype: :uint8)
    step = ->(i) { tf.control_dependencies([level.assign_add(100)]) { i + 1 } }

    expect(value_after(tf.while_loop(->(i) { i < 5 }, step, [0]), level)).to eq(500)
  end

  it "keeps its value when a sum would leave 64 bits" do
    count = tf.variable(2**63 - 1)
    session = started

    expect { session.run(count.assign_add(1)) }.to be_refused(/integer overflow/)
    expect(session.run(count)).to eq(2**63 - 1)
  end

  describe "that is given a fraction" do
    let!(:total) { tf.variable(0) }

    it "keeps one that is assigned" do
      expect(value_after(total.assign(2.5), total)).to eq(2.5)
      expect(value_after(total.assign(TensorStreamRs::Tensor.new(2.5)), total)).to eq(2.5)
      expect(value_after(total.assign(total + 0.5), total)).to eq(0.5)
    end

    it "keeps one that is added" do
      expect(value_after(total.assign_add(0.25), total)).to eq(0.25)
    end

    it "holds an Integer again once it is initialized again" do
      session = started
      session.run(total.assign(2.5))
      session.run(total.initializer)

      expect(session.run(total)).to eql(0)
    end

    it "raises under TensorFlow's numerics, and keeps its value", numerics: :tensorflow do
      session = started

      expect { session.run(total.assign(2.5)) }.to be_refused(/cannot hold a fraction/)
      expect { session.run(total.assign_add(0.5)) }.to be_refused(/cannot hold a fraction/)
      expect(session.run(total)).to eql(0)
    end
  end

  it "loses no update while threads first widen it" do
    counts = tf.variable(TensorStreamRs::Tensor.new(shape: [200_000], dtype: :uint8))
    step = tf.group([counts.assign_add(100)])
    session = started
    threads = Array.new(4) { Thread.new { 5.times { session.run(step) } } }
    threads.each(&:join)

    expect(session.run(tf.reduce_min(counts))).to eq(2000)
  end
end
