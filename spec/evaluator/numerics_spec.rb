# frozen_string_literal: true

RSpec.describe "the two numerics" do
  include Graphs

  it "changes precision between runs of one session, for constants, feeds and variables" do
    v, x = tf.variable(0.1), tf.placeholder(:float32)
    fetches = [c(0.1) + c(0.2), x + 0.0, v, c(2048.0, dtype: :float16) + 1.0 + 1.0]
    session = started
    runs = %i[ruby tensorflow ruby].map { |numerics| with_settings(numerics:) { session.run(fetches, feed_dict: {x => 0.1}) } }
    doubles, single = [0.1 + 0.2, 0.1, 0.1, 2050.0], 0.10000000149011612
    expect(runs).to eq([doubles, [0.30000001192092896, single, single, 2048.0], doubles])
  end

  it "changes the width of integers between runs of one session" do
    sum = c(200, dtype: :uint8) + 100
    session = tf.session
    expect(with_settings(numerics: :ruby) { session.run(sum) }).to eq(300)
    expect(with_settings(numerics: :tensorflow) { session.run(sum) }).to eq(44)
  end

  it "may be a graph's own, until it is reset", numerics: :ruby do
    graph = TensorStream::Graph.new
    sum = nil
    graph.as_default { sum = tf.constant(0.1) + 0.2 }
    graph.numerics = "tensorflow"
    expect([graph.numerics, sum.eval, (tf.constant(0.1) + 0.2).eval]).to eq([:tensorflow, 0.30000001192092896, 0.30000000000000004])
    expect { graph.numerics = :numpy }.to raise_error(TensorStream::ValueError, /ruby or tensorflow/)
    graph.numerics = nil
    expect(sum.eval).to eq(0.30000000000000004)
    graph.numerics = :tensorflow
    expect { graph.reset }.to change(graph, :numerics).to(:ruby)
  end
end
