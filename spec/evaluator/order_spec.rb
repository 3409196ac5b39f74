# frozen_string_literal: true

RSpec.describe "the order of evaluation" do
  include Graphs

  let!(:v) { tf.variable(1.0) }

  # A node that prints its label when it runs.
  def labelled(label, value = 0) = tf.print(value, 0, message: label)

  def labels_printed_by(fetch, **options)
    labels = []
    allow($stdout).to receive(:puts) { |line| labels << line.split.first }
    started.run(fetch, **options)
    labels
  end

  %i[ruby_evaluator rust_evaluator].each do |evaluator|
    context "of reads and writes, on the #{evaluator}" do
      define_method(:result_of) { |fetch| started(evaluator).run(fetch) }

      it "reads a variable once in a run" do
        expect(result_of([v, v.assign(5.0), v])).to eq([1.0, 5.0, 1.0])
        expect(v.read_value).to eq(5.0)
      end

      it "reads it once for separate ops too" do
        expect(result_of([v * 2.0, v.assign_sub(3.0), v * 2.0])).to eq([2.0, -2.0, 2.0])
        expect(v.read_value).to eq(-2.0)
      end

      it "reads the new value if the assignment comes first" do
        expect(result_of([v.assign(5.0), v])).to eq([5.0, 5.0])
        expect(v.read_value).to eq(5.0)
      end

      it "runs one assignment once, however often it is used" do
        step = v.assign_add(1.0)

        expect(result_of([step, step, step + step])).to eq([2.0, 2.0, 4.0])
        expect(v.read_value).to eq(2.0)
      end

      it "runs two equal assignments both" do
        expect(result_of([v.assign_add(1.0), v.assign_add(1.0)])).to eq([2.0, 3.0])
        expect(v.read_value).to eq(3.0)
      end

      it "runs an op's inputs from left to right" do
        expect(result_of(v.assign(2.0) - v.assign(7.0))).to eq(-5.0)
        expect(v.read_value).to eq(7.0)
      end

      it "gives the old weight beside a training step" do
        step = TensorStream::Train::GradientDescentOptimizer.new(0.25).minimize(v * v)

        expect(result_of([tf.group([step]), v])).to eq([nil, 1.0])
        expect(v.read_value).to eq(0.5)
      end

      it "keeps a predicate's read, and runs only the taken branch's assignment" do
        expect(result_of([tf.cond(v > 0, v.assign(3.0), v.assign(4.0)), v])).to eq([3.0, 1.0])
        expect(v.read_value).to eq(3.0)
      end

      it "keeps the read of a taken branch" do
        choice = tf.cond(tf.variable(true), v + 1.0, c(0.0))

        expect(result_of([choice, v.assign(3.0), v])).to eq([2.0, 3.0, 1.0])
        expect(v.read_value).to eq(3.0)
      end

      it "does not read in an untaken branch" do
        choice = tf.cond(tf.variable(false), v + 1.0, c(0.0))

        expect(result_of([choice, v.assign(3.0), v])).to eq([0.0, 3.0, 3.0])
        expect(v.read_value).to eq(3.0)
      end

      it "does not read in a branch that a constant rules out" do
        choice = tf.cond(c(false), v + 1.0, c(0.0))

        expect(result_of([choice, v.assign(3.0), v])).to eq([0.0, 3.0, 3.0])
        expect(v.read_value).to eq(3.0)
      end

      it "does not repeat an assignment that a taken branch has run" do
        step = v.assign_add(1.0)

        expect(result_of([tf.cond(tf.variable(true), step, c(0.0)), step])).to eq([2.0, 2.0])
        expect(v.read_value).to eq(2.0)
      end

      it "runs a fetched assignment that an untaken branch has skipped" do
        step = v.assign_add(1.0)

        expect(result_of([tf.cond(tf.variable(false), step, c(0.0)), step])).to eq([0.0, 2.0])
        expect(v.read_value).to eq(2.0)
      end
    end
  end

  it "runs an assignment whose value does not matter" do
    started.run(tf.zeros_like(v.assign_add(1.0)), v.assign_add(1.0) * 0.0, tf.size(v.assign_add(1.0)))

    expect(v.read_value).to eq(4.0)
  end

  it "takes fetches from left to right, inputs depth first, and each node once" do
    a = labelled("a")
    fetches = [labelled("c", labelled("b") + a), a, tf.group([labelled("d"), [labelled("e")]])]

    expect(labels_printed_by(fetches)).to eq(%w[b a c d e])
  end

  describe "control dependencies" do
    it "run before the op that they guard" do
      guarded = tf.control_dependencies([labelled("a"), labelled("b")]) { labelled("c") }

      expect(labels_printed_by(guarded)).to eq(%w[a b c])
    end

    it "accumulate when nested" do
      outer = labelled("a")
      inner = labelled("b")
      guarded = tf.control_dependencies([outer]) { tf.control_dependencies([inner]) { labelled("c") } }

      expect(labels_printed_by(guarded)).to contain_exactly("a", "b", "c").and end_with("c")
    end

    it "are cleared by nil" do
      free = tf.control_dependencies([labelled("a")]) { tf.control_dependencies(nil) { labelled("b") } }

      expect(labels_printed_by(free)).to eq(["b"])
    end

    it "block an assignment when an assertion fails" do
      step = tf.control_dependencies([tf.assert_equal(v, 2.0)]) { v.assign(9.0) }

      expect { started.run(step) }.to raise_error(TensorStream::InvalidArgumentError)
      expect(v.read_value).to eq(1.0)
    end

    it "let a decayed rate see the step before its increment" do
      global_step = tf.variable(0, trainable: false)
      rate = tf.train.exponential_decay(0.25, global_step, 1, 0.5)
      train = TensorStream::Train::GradientDescentOptimizer.new(rate).minimize(v * 1.0, global_step:)
      session = started

      session.run(train)
      expect(v.read_value).to eq(1 - 0.25)
      expect(global_step.read_value).to eq(1)

      session.run(train)
      expect(v.read_value).to eq(1 - 0.25 - 0.125)
      expect(global_step.read_value).to eq(2)
    end

    it "pass a multi-output op through" do
      parts = tf.control_dependencies([v.assign(2.0)]) { tf.split(c([1, 2]), 2) }

      expect(started.run(parts)).to eq([[1], [2]])
      expect(v.read_value).to eq(2.0)
    end
  end

  describe "case" do
    let(:x) { tf.placeholder(:int32) }

    it "runs only the first true branch" do
      choice = tf.case(x > 1 => labelled("big"), x > 0 => labelled("small"), :default => labelled("none"))

      expect(labels_printed_by(choice, feed_dict: {x => 2})).to eq(["big"])
      expect(labels_printed_by(choice, feed_dict: {x => 1})).to eq(["small"])
      expect(labels_printed_by(choice, feed_dict: {x => 0})).to eq(["none"])
    end

    it "raises only for the branch that is taken" do
      division_by_zero = c(1) / c(0)
      wrong_rank = tf.tile(c(1), [2])
      unfed = tf.placeholder(:int32)
      uninitialized = tf.variable(1)
      session = tf.session

      [division_by_zero, wrong_rank, unfed, uninitialized].each do |branch|
        choice = tf.cond(x > 0, branch, c(7))
        expect(session.run(choice, feed_dict: {x => 0})).to eq(7)
        expect { session.run(choice, feed_dict: {x => 1}) }.to be_refused(/#{branch.op.name}/)
      end
    end

    it "lets branches differ in shape" do
      total = tf.reduce_sum(tf.cond(x > 0, c([1, 2]), c([[5]])))

      expect(evaluate(total, feed_dict: {x => 1})).to eq(3)
      expect(evaluate(total, feed_dict: {x => 0})).to eq(5)
    end

    it "lets a branch give nil" do
      choice = tf.cond(x > 0, tf.group([]), c(1))

      expect(evaluate(choice, feed_dict: {x => 1})).to be_nil
      expect(evaluate(choice, feed_dict: {x => 0})).to eq(1)
    end

    it "refuses two true predicates when exclusive" do
      choice = tf.case(x > 1 => c(1), x > 0 => c(2), :default => c(3), :exclusive => true)

      expect(evaluate(choice, feed_dict: {x => 1})).to eq(2)
      expect { evaluate(choice, feed_dict: {x => 2}) }.to raise_value_error(/more than one/)
    end
  end
end
