# frozen_string_literal: true

RSpec.describe "the order within a branch whose nodes another branch uses too" do
  include Graphs

  let!(:v) { tf.variable(1.0) }
  let(:x) { tf.placeholder(:float32) }
  let(:evaluator) { :rust_evaluator }

  def when_true(fetch) = started(evaluator).run(fetch, feed_dict: {x => 1})

  def when_false(fetch) = started(evaluator).run(fetch, feed_dict: {x => -1})

  %i[ruby_evaluator rust_evaluator].each do |name|
    context "on the #{name}" do
      let(:evaluator) { name }

      it "reads after an earlier assignment" do
        choice = tf.cond(x > 0, v.assign(5.0) + v, v + 0)

        expect(when_true(choice)).to eq(10)
        expect(when_false(choice)).to eq(1)
      end

      it "assigns in each branch's own order" do
        five = v.assign(5.0)
        seven = v.assign(7.0)
        fetches = {sum: tf.cond(x > 0, five + seven, seven + five), v:}

        expect(when_true(fetches)).to eq(sum: 12, v: 7)
        expect(when_false(fetches)).to eq(sum: 12, v: 5)
      end
    end
  end

  it "reads afresh under a control dependency", numerics: :tensorflow do
    five = v.assign(5.0)
    guarded = tf.control_dependencies([five]) { v * 10 }
    choice = tf.cond(x > 0, v + guarded, five + v)

    expect(when_true(choice)).to eq(51)
    expect(when_false(choice)).to eq(10)
  end
end
