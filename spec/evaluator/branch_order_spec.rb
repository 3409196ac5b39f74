# frozen_string_literal: true

RSpec.describe "the order within a branch whose nodes another branch uses too" do
  let(:tf) { TensorStream }
  let!(:v) { tf.variable(1.0) }
  let(:x) { tf.placeholder(:float32) }

  def results(fetches, evaluator = :rust_evaluator)
    [1, -1].map do |side|
      session = tf.session(evaluator)
      session.run(tf.global_variables_initializer)
      session.run(fetches, feed_dict: {x => side})
    end
  end

  %i[ruby_evaluator rust_evaluator].each do |evaluator|
    it "reads after an earlier assignment, on the #{evaluator}" do
      expect(results(tf.cond(x > 0, v.assign(5.0) + v, v + 0), evaluator)).to eq([10, 1])
    end

    it "assigns in each branch's own order, on the #{evaluator}" do
      five, seven = v.assign(5.0), v.assign(7.0)
      expect(results([tf.cond(x > 0, five + seven, seven + five), v], evaluator)).to eq([[12, 7], [12, 5]])
    end
  end

  it "reads afresh under a control dependency", numerics: :tensorflow do
    five = v.assign(5.0)
    guarded = tf.control_dependencies([five]) { v * 10 }
    expect(results(tf.cond(x > 0, v + guarded, five + v))).to eq([51, 10])
  end
end
