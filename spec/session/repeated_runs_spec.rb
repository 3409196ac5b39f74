# frozen_string_literal: true

RSpec.describe "a session that runs a fetch again", numerics: :ruby do
  include Graphs

  let(:session) { tf.session }

  it "follows a change of the graph's own numerics" do
    sum = c(0.1) + 0.2
    expect(session.run(sum)).to eq(0.1 + 0.2)

    sum.graph.numerics = :tensorflow
    expect(session.run(sum)).to eq(0.30000001192092896)
  end

  it "follows a seed that the graph was given meanwhile" do
    draw = tf.random_uniform([3])
    session.run(draw)

    tf.set_random_seed(2)
    expect(session.run(draw)).to eq(Random.new(2).then { |random| Array.new(3) { random.rand } })
  end

  it "forgets the graph's own numerics when the graph is reset" do
    tf.get_default_graph.numerics = :tensorflow
    session.run(c(0.1) + 0.2)

    tf.get_default_graph.reset
    expect(session.run(c(0.1) + 0.2)).to eq(0.1 + 0.2)
  end

  it "goes back and forth between graphs" do
    here = c(1) + 1
    there = in_another_graph { c(2) + 2 }

    expect([here, there, here].map { |sum| session.run(sum) }).to eq([2, 4, 2])
  end

  it "takes nil for either option" do
    expect(session.run(c([1]) + 1, feed_dict: nil, as: nil)).to eq([2])
  end
end
