# frozen_string_literal: true

RSpec.describe "the order of evaluation" do
  include Graphs

  let!(:v) { tf.variable(1.0) }

  def noisy(label, value = 0) = tf.print(value, 0, message: label)

  def printed(fetch, **options)
    labels = []
    allow($stdout).to receive(:puts) { |line| labels << line.split.first }
    started.run(fetch, **options)
    labels
  end

  {
    "[v, v.assign(5.0), v]" => [[1.0, 5.0, 1.0], 5.0],
    "[v.assign(5.0), v]" => [[5.0, 5.0], 5.0],
    "v.assign_add(1.0).then { |step| [step, step, step + step] }" => [[2.0, 2.0, 4.0], 2.0],
    "[v.assign_add(1.0), v.assign_add(1.0)]" => [[2.0, 3.0], 3.0],
    "v.assign(2.0) - v.assign(7.0)" => [-5.0, 7.0],
    "[v * 2.0, v.assign_sub(3.0), v * 2.0]" => [[2.0, -2.0, 2.0], -2.0],
    "[tf::Train::GradientDescentOptimizer.new(0.25).minimize(v * v), v].then { |fetches| [tf.group(fetches[0, 1]), v] }" => [[nil, 1.0], 0.5],
    "[tf.cond(v > 0, v.assign(3.0), v.assign(4.0)), v]" => [[3.0, 1.0], 3.0],
    "[tf.cond(c(false), v + 1.0, c(0.0)), v.assign(3.0), v]" => [[0.0, 3.0, 3.0], 3.0],
    "tf.variable(true).then { |on| [tf.cond(on, v + 1.0, c(0.0)), v.assign(3.0), v] }" => [[2.0, 3.0, 1.0], 3.0],
    "tf.variable(false).then { |on| [tf.cond(on, v + 1.0, c(0.0)), v.assign(3.0), v] }" => [[0.0, 3.0, 3.0], 3.0],
    "v.assign_add(1.0).then { |step| [tf.cond(tf.variable(true), step, c(0.0)), step] }" => [[2.0, 2.0], 2.0],
    "v.assign_add(1.0).then { |step| [tf.cond(tf.variable(false), step, c(0.0)), step] }" => [[0.0, 2.0], 2.0]
  }.each do |expression, wanted|
    %i[ruby_evaluator rust_evaluator].each do |evaluator|
      it "runs #{expression} on #{evaluator}" do
        fetch = instance_eval(expression)
        expect([started(evaluator).run(fetch), v.read_value]).to eq(wanted)
      end
    end
  end

  it "runs an assignment whose value does not matter" do
    started.run(tf.zeros_like(v.assign_add(1.0)), v.assign_add(1.0) * 0.0, tf.size(v.assign_add(1.0)))
    expect(v.read_value).to eq(4.0)
  end

  it "takes fetches from left to right, inputs depth first, and each node once" do
    a = noisy("a")
    expect(printed([noisy("c", noisy("b") + a), a, tf.group([noisy("d"), [noisy("e")]])])).to eq(%w[b a c d e])
  end

  describe "control dependencies" do
    it "run before the op that they guard" do
      expect(printed(tf.control_dependencies([noisy("a"), noisy("b")]) { noisy("c") })).to eq(%w[a b c])
    end

    it "accumulate when nested" do
      a, b = noisy("a"), noisy("b")
      expect(printed(tf.control_dependencies([a]) { tf.control_dependencies([b]) { noisy("c") } })).to contain_exactly("a", "b", "c").and end_with("c")
    end

    it "are cleared by nil" do
      expect(printed(tf.control_dependencies([noisy("a")]) { tf.control_dependencies(nil) { noisy("b") } })).to eq(["b"])
    end

    it "block an assignment when an assertion fails" do
      step = tf.control_dependencies([tf.assert_equal(v, 2.0)]) { v.assign(9.0) }
      expect { started.run(step) }.to raise_error(TensorStream::InvalidArgumentError)
      expect(v.read_value).to eq(1.0)
    end

    it "let a decayed rate see the step before its increment" do
      step = tf.variable(0, trainable: false)
      rate = tf.train.exponential_decay(0.25, step, 1, 0.5)
      train = tf::Train::GradientDescentOptimizer.new(rate).minimize(v * 1.0, global_step: step)
      session = started
      expect(Array.new(2) { session.run(train).then { [v.read_value, step.read_value] } }).to eq([[0.75, 1], [0.625, 2]])
    end

    it "pass a multi-output op through" do
      parts = tf.control_dependencies([v.assign(2.0)]) { tf.split(c([1, 2]), 2) }
      expect([started.run(parts), v.read_value]).to eq([[[1], [2]], 2.0])
    end
  end

  describe "case" do
    let(:x) { tf.placeholder(:int32) }

    it "runs only the first true branch" do
      choice = tf.case(x > 1 => noisy("big"), x > 0 => noisy("small"), :default => noisy("none"))
      expect([2, 1, 0].map { |fed| printed(choice, feed_dict: {x => fed}) }).to eq([["big"], ["small"], ["none"]])
    end

    it "raises only for the branch that is taken" do
      broken = [c(1) / c(0), tf.tile(c(1), [2]), tf.placeholder(:int32), tf.variable(1)]
      session = tf.session
      broken.each do |branch|
        choice = tf.cond(x > 0, branch, c(7))
        expect(session.run(choice, feed_dict: {x => 0})).to eq(7)
        expect { session.run(choice, feed_dict: {x => 1}) }.to raise_error(/#{branch.op.name}/)
      end
    end

    it "lets branches differ in shape, and give nil" do
      fetches = [tf.reduce_sum(tf.cond(x > 0, c([1, 2]), c([[5]]))), tf.cond(x > 0, tf.group([]), c(1))]
      expect([1, 0].map { |fed| tf.session.run(fetches, feed_dict: {x => fed}) }).to eq([[3, nil], [5, 1]])
    end

    it "refuses two true predicates when exclusive" do
      choice = tf.case(x > 1 => c(1), x > 0 => c(2), :default => c(3), :exclusive => true)
      expect(tf.session.run(choice, feed_dict: {x => 1})).to eq(2)
      expect { tf.session.run(choice, feed_dict: {x => 2}) }.to raise_error(TensorStream::ValueError, /more than one/)
    end
  end
end
