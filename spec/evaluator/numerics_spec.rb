# frozen_string_literal: true

RSpec.describe "the two numerics" do
  include Graphs

  let(:float32_sum) { 0.30000001192092896 }
  let(:double_sum) { 0.1 + 0.2 }

  it "change precision between runs of one session, for constants, feeds and variables" do
    x = tf.placeholder(:float32)
    fetches = {
      constants: c(0.1) + c(0.2),
      feed: x + 0.0,
      variable: tf.variable(0.1),
      half: c(2048.0, dtype: :float16) + 1.0 + 1.0
    }
    session = started
    run_under = ->(numerics) { with_settings(numerics:) { session.run(fetches, feed_dict: {x => 0.1}) } }
    doubles = {constants: double_sum, feed: 0.1, variable: 0.1, half: 2050.0}
    rounded = {constants: float32_sum, feed: 0.10000000149011612, variable: 0.10000000149011612, half: 2048.0}

    expect(run_under.call(:ruby)).to eq(doubles)
    expect(run_under.call(:tensorflow)).to eq(rounded)
    expect(run_under.call(:ruby)).to eq(doubles)
  end

  it "change the width of integers between runs of one session" do
    sum = c(200, dtype: :uint8) + 100
    session = tf.session

    expect(with_settings(numerics: :ruby) { session.run(sum) }).to eq(300)
    expect(with_settings(numerics: :tensorflow) { session.run(sum) }).to eq(44)
  end

  describe "as a graph's own", numerics: :ruby do
    let!(:sum) { in_another_graph { c(0.1) + 0.2 } }
    let(:graph) { sum.graph }

    before { graph.numerics = "tensorflow" }

    it "hold for that graph alone" do
      expect(graph.numerics).to eq(:tensorflow)
      expect(sum.eval).to eq(float32_sum)
      expect((c(0.1) + 0.2).eval).to eq(double_sum)
    end

    it "must be one of the two" do
      expect { graph.numerics = :numpy }.to raise_value_error(/ruby or tensorflow/)
    end

    it "give way to the process's again after nil" do
      expect { graph.numerics = nil }.to change { sum.eval }.from(float32_sum).to(double_sum)
    end

    it "are forgotten at a reset" do
      expect { graph.reset }.to change(graph, :numerics).to(:ruby)
    end
  end
end
