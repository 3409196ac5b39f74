# frozen_string_literal: true

RSpec.describe "a feed that grows from run to run", numerics: :tensorflow do
  include Graphs

  let(:x) { tf.placeholder(:float32, shape: [nil, 2]).tap { |node| node.op.options[:growing_axis] = 0 } }

  def rows(count) = Array.new(count) { |row| [row + 1.0, -1.0] }

  def value(fetch, count) = evaluate(fetch, feed_dict: {x => rows(count)})

  it "defers only the ops that read it" do
    y = tf.tanh(tf.reduce_sum(x, 0) * 0.5)
    steps = TensorStreamRs.explain(y, feed_dict: {x => rows(9)}).steps

    expect(steps.to_h { |step| [step.kernel, step.note.empty?] }).to eq("sum" => false, "mul+tanh" => true)
  end

  it "gives the right result at every length" do
    y = tf.reduce_sum(x, 0) * 2.0

    expect([1, 9, 0, 4].map { |count| value(y, count) }).to eq([[2, -2], [90, -18], [0, 0], [20, -8]])
  end

  it "gives the right result where a shape changes only beyond the lengths that planning tries" do
    late_rows = op(:strided_slice, x, [7], [99], [1]) * 2.0

    expect([3, 9, 7].map { |count| value(late_rows, count) }).to eq([[], [[16, -2], [18, -2]], []])
  end

  it "raises the error that an exact plan gives" do
    y = tf.gather(c([1.0, 2, 3, 4, 5, 6, 7]), tf.shape(x)[0]) * 2.0

    expect { value(y, 7) }.to raise_execution_error(/index 7/)
  end
end
