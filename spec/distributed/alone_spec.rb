# frozen_string_literal: true

RSpec.describe TensorStreamRs::Distributed, "with no launcher" do
  def tf = TensorStream

  def ranks = described_class

  let(:x) { tf.constant([[1.0, 2.0]]) }

  it "is rank 0 of 1, and its collectives are the identity" do
    expect([ranks.rank, ranks.size, ranks.all_gather_object({a: 1})]).to eq([0, 1, [{"a" => 1}]])
    expect(tf.session.run(ranks.all_reduce(x), ranks.all_reduce(x, :mean), ranks.all_gather(x), ranks.broadcast(x))).to all(eq([[1.0, 2.0]]))
  end

  it "refuses a collective that only a branch or a loop reaches" do
    flag, sum = tf.placeholder(:boolean, []), ranks.all_reduce(x)
    refusal = raise_error(TensorStream::ValueError, /cannot be in a branch or a loop/)
    expect { tf.cond(flag, -> { sum * 2 }, -> { x }).eval(flag => false) }.to refusal
    expect { tf.map_fn(->(row) { ranks.all_reduce(row) }, x).eval }.to refusal
    expect(tf.control_dependencies([sum]) { tf.cond(flag, -> { sum * 2 }, -> { x }) }.eval(flag => true)).to eq([[2.0, 4.0]])
  end

  {
    "ranks.all_reduce(x, :median)" => "the reduction must be", "ranks.all_reduce([true])" => "must be numeric", "ranks.all_gather(1.0)" => "rank 1 or more",
    "ranks.broadcast(x, 1)" => "a rank below 1", "ranks.broadcast('a').eval" => "cannot take string", "ranks.timeout = 0" => "positive", "ranks::Optimizer.new(1)" => "needs an optimizer"
  }.each do |source, message|
    it("refuses #{source}") { expect { instance_eval(source) }.to raise_error(TensorStream::ValueError, a_string_including(message)) }
  end
end
