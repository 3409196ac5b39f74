# frozen_string_literal: true

RSpec.describe TensorStreamRs::Distributed, "with no launcher" do
  let(:x) { tf.constant([[1.0, 2.0]]) }

  def tf = TensorStream

  def ranks = described_class

  def refusal(text) = raise_error(TensorStream::ValueError, a_string_including(text))

  it "is rank 0 of 1" do
    expect(ranks).to have_attributes(rank: 0, size: 1)
  end

  it "gathers its own object, through JSON" do
    expect(ranks.all_gather_object({a: 1})).to eq([{"a" => 1}])
  end

  it "has collectives that are the identity" do
    collectives = [ranks.all_reduce(x), ranks.all_reduce(x, :mean), ranks.all_gather(x), ranks.broadcast(x)]

    expect(tf.session.run(*collectives)).to all(eq([[1.0, 2.0]]))
  end

  describe "in control flow" do
    let(:flag) { tf.placeholder(:boolean, []) }
    let!(:sum) { ranks.all_reduce(x) }

    def branch_on_sum = tf.cond(flag, -> { sum * 2 }, -> { x })

    it "refuses a collective that only a branch reaches" do
      expect { branch_on_sum.eval(flag => false) }.to refusal("cannot be in a branch or a loop")
    end

    it "refuses a collective in a loop" do
      expect { tf.map_fn(->(row) { ranks.all_reduce(row) }, x).eval }.to refusal("cannot be in a branch or a loop")
    end

    it "lets a branch read a collective that runs in any case" do
      result = tf.control_dependencies([sum]) { branch_on_sum }

      expect(result.eval(flag => true)).to eq([[2.0, 4.0]])
    end
  end

  it "refuses an unknown reduction" do
    expect { ranks.all_reduce(x, :median) }.to refusal("the reduction must be")
  end

  it "refuses to sum booleans" do
    expect { ranks.all_reduce([true]) }.to refusal("must be numeric")
  end

  it "refuses to gather a scalar" do
    expect { ranks.all_gather(1.0) }.to refusal("rank 1 or more")
  end

  it "refuses a root that is no rank" do
    expect { ranks.broadcast(x, 1) }.to refusal("a rank below 1")
  end

  it "refuses to send strings" do
    expect { ranks.broadcast("a").eval }.to refusal("cannot take string")
  end

  it "refuses a timeout of zero" do
    expect { ranks.timeout = 0 }.to refusal("positive")
  end

  it "refuses to wrap what is no optimizer" do
    expect { ranks::Optimizer.new(1) }.to refusal("needs an optimizer")
  end
end
