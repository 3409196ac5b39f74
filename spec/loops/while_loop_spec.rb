# frozen_string_literal: true

require "timeout"

RSpec.describe "while_loop" do
  include Graphs

  # A loop over a counter and more state. The block takes them all, and gives an Array of the next state.
  # @return [Array] the counter, and then the state
  def count_to(limit, *start, **options, &step)
    body = ->(i, *state) { [i + 1, *step&.call(i, *state)] }
    tf.while_loop(->(i, *) { i < limit }, body, [0, *start], **options)
  end

  it "calls cond and body once each" do
    calls = []
    cond = lambda do |i|
      calls << :cond
      i < 10
    end
    body = lambda do |i|
      calls << :body
      i + 1
    end

    expect(evaluate(tf.while_loop(cond, body, [0]))).to eq([10])
    expect(calls).to eq(%i[cond body])
  end

  it "updates all variables together" do
    fibonacci = tf.while_loop(->(i, _, _) { i < 10 }, ->(i, a, b) { [i + 1, b, a + b] }, [0, 0, 1])

    expect(evaluate(fibonacci)).to eq([10, 55, 89])
  end

  it "tests the condition before each iteration, with zero as false" do
    start = tf.placeholder(:int32)
    countdown = tf.while_loop(->(n, _) { n }, ->(n, sum) { [n - 1, sum + n] }, [start, 0])

    expect(evaluate(countdown, feed_dict: {start => 0})).to eq([0, 0])
    expect(evaluate(countdown, feed_dict: {start => 4})).to eq([0, 10])
  end

  {int32: 2**31, int64: 2**63}.each do |dtype, top|
    describe "with an #{dtype} counter", numerics: :tensorflow do
      let(:most_iterations) { 9000 }
      let(:counts) do
        # from, by, to
        [
          [0, 1, 5000], [-7, 3, 20], [0, 3, 21], [5, 1, 5],
          # These end only at maximum_iterations.
          [0, 0, 1], [0, -2, 1], [0, 1, 10_000],
          # This one steps over its limit, and wraps.
          [top - 12, 5, top - 1]
        ]
      end

      define_method(:wrap) { |number| (number + top) % (2 * top) - top }

      def count_in_ruby(from, by, to, &term)
        i = from
        sum = 0
        most_iterations.times do
          break if i >= to

          sum = wrap(sum + term.call(i, by))
          i = wrap(i + by)
        end
        [i, sum]
      end

      {"reads the count" => ->(i, _) { i }, "does not read the count" => ->(_, by) { by }}.each do |kind, term|
        it "counts by any step, past the top of its type too, in a body that #{kind}" do
          start, step, limit = Array.new(3) { tf.placeholder(dtype, shape: []) }
          cond = ->(i, _) { i < limit }
          body = ->(i, sum) { [i + step, sum + term.call(i, step)] }
          result = tf.while_loop(cond, body, [start, c(0, dtype:)], maximum_iterations: most_iterations)
          session = tf.session

          counts.each do |from, by, to|
            feed_dict = {start => from, step => by, limit => to}
            expect(session.run(result, feed_dict:)).to eq(count_in_ruby(from, by, to, &term))
          end
        end
      end
    end
  end

  it "leaves its start values as they were" do
    start = tf.variable([1.0, 2.0])
    _, doubled = count_to(3, start) { |_, x| [x * 2] }

    expect(started.run({doubled:, start:})).to eq(doubled: [8.0, 16.0], start: [1.0, 2.0])
  end

  describe "with a state whose shape changes" do
    let(:results) { count_to(3, [9], [1.0, 2.0]) { |i, items, _| [tf.concat([items, [i]], 0), c([3.0, 4.0])] } }
    let(:growing) { results[1] }
    let(:fixed) { results[2] }

    it "lets it grow" do
      expect(evaluate(growing)).to eq([9, 0, 1, 2])
      expect(evaluate(tf.shape(growing))).to eq([4])
    end

    it "claims a static shape only for the state that keeps its own" do
      expect(growing.shape.known?).to be(false)
      expect(fixed.shape.shape).to eq([2])
    end

    it "knows the types of both" do
      expect(growing.data_type).to eq(:int32)
      expect(fixed.data_type).to eq(:float32)
    end
  end

  it "uses outer tensors, placeholders and variables, branches and further loops" do
    step = tf.placeholder(:int32)
    variable = tf.variable(2)
    outer = c(5) + 1
    _, total = count_to(4, 0) do |i, sum|
      _, i_steps = count_to(i, 0) { |_, inner_sum| [inner_sum + step] }
      [sum + tf.case(tf.equal(i, 0) => outer, tf.equal(i, 1) => variable, :default => i_steps)]
    end

    expect(started.run(total, feed_dict: {step => 10})).to eq(6 + 2 + 20 + 30)
  end

  it "reads a variable that it assigns afresh on each iteration" do
    counter = tf.variable(1)
    _, sum_of_reads, _ = started.run(count_to(4, 0, 0) { |_, sum, _| [sum + counter, counter.assign(counter * 2)] })

    expect(sum_of_reads).to eq(1 + 2 + 4 + 8)
    expect(evaluate(counter)).to eq(16)
  end

  it "runs an assignment that a result waits for on every iteration" do
    counter = tf.variable(0)
    _, waiting = count_to(5, 0) { |i, _| [tf.control_dependencies([counter.assign_add(i)]) { i * 1 }] }
    started.run(waiting)

    expect(evaluate(counter)).to eq(0 + 1 + 2 + 3 + 4)
  end

  it "waits for the control dependencies around it" do
    flag = tf.placeholder(:int32)
    count = tf.control_dependencies([tf.assert_equal(flag, 1)]) { count_to(2).first }

    expect(evaluate(count, feed_dict: {flag => 1})).to eq(2)
    expect { evaluate(count, feed_dict: {flag => 0}) }.to raise_error(TensorStream::InvalidArgumentError)
  end

  it "draws fresh random numbers on each iteration" do
    _, draws = count_to(20, [0.0]) { |_, list| [tf.concat([list, tf.random_uniform([1])], 0)] }

    expect(evaluate(draws).uniq.size).to eq(21)
  end

  it "does loop-invariant work only if an iteration runs" do
    iterations = tf.placeholder(:int32)
    index = tf.placeholder(:int32)
    _, total = count_to(iterations, 0) { |_, sum| [sum + tf.gather([1, 2], index)] }

    expect(evaluate(total, feed_dict: {iterations => 0, index => 7})).to eq(0)
    expect(evaluate(total, feed_dict: {iterations => 3, index => 1})).to eq(6)
  end

  it "makes a variable in its body once" do
    _, total = count_to(3, 0.0) { |_, sum| [sum + tf.reduce_sum(tf.variable(tf.ones([2]) * 2))] }

    expect(started.run(total)).to eq(12.0)
    expect(tf.trainable_variables.size).to eq(1)
  end

  it "can take gradients in its body" do
    _, minimum = count_to(50, 0.0) { |_, x| [x - grad(tf.square(x - 3), x) * 0.25] }

    expect(evaluate(minimum)).to be_within(1e-5).of(3)
  end

  it "can train in its body" do
    weight = tf.variable(0.0)
    _, steps = count_to(50, 0) do |i, _|
      step = TensorStream::Train::GradientDescentOptimizer.new(0.25).minimize(tf.square(weight - 2))
      [tf.control_dependencies([step]) { i + 1 }]
    end

    expect(started.run(steps)).to eq(50)
    expect(evaluate(weight)).to be_within(1e-5).of(2)
  end

  describe "its limits" do
    after { TensorStreamRs.loop_limit = nil }

    it "ends quietly at maximum_iterations, which overrides the loop limit" do
      most = tf.placeholder(:int32)
      TensorStreamRs.loop_limit = 2

      expect(evaluate(count_to(8, maximum_iterations: 0))).to eq([0])
      expect(evaluate(count_to(8, maximum_iterations: 5))).to eq([5])
      expect(evaluate(count_to(8, maximum_iterations: most), feed_dict: {most => 20})).to eq([8])
    end

    it "raises at the loop limit, naming the loop" do
      TensorStreamRs.loop_limit = 100

      expect(evaluate(count_to(99))).to eq([99])
      expect { evaluate(count_to(101, name: "runaway")) }.to raise_error(TensorStreamRs::LimitError, /runaway/)
    end

    it "is stopped by Timeout, and leaves the session usable" do
      endless = tf.while_loop(->(_) { true }, ->(x) { tf.sin(x) }, [1.0], maximum_iterations: 2**60)
      session = tf.session

      expect { Timeout.timeout(0.05) { session.run(endless) } }.to raise_error(Timeout::Error)
      expect(session.run(count_to(2))).to eq([2])
    end
  end

  describe "its errors" do
    it "refuses bad arguments" do
      expect { tf.while_loop(-> { true }, -> { [] }, []) }.to raise_value_error(/at least one loop variable/)
      expect { tf.while_loop(true, ->(i) { i }, [0]) }.to raise_value_error(/cond must be callable/)
      expect { count_to(1, nil) }.to raise_value_error(/start value must be a tensor, not nil/)
    end

    [-1, 1.5, [1, 2]].each do |limit|
      it "refuses maximum_iterations: #{limit}" do
        expect { count_to(1, maximum_iterations: limit) }.to raise_value_error(/maximum_iterations/)
      end
    end

    it "refuses the wrong number of results" do
      expect { count_to(1, 0) { [] } }.to raise_value_error(/gives 1 values, not 2/)
    end

    it "refuses a result of the wrong type" do
      expect { count_to(1, 0) { [0.5] } }.to raise_value_error(/result 1 of its body is float32, but must be int32/)
      expect { count_to(1, 0.0) { |_, x| [x.cast(:float64)] } }.to raise_value_error(/is float64, but must be float32/)
    end

    it "converts a literal result that the state's type can hold" do
      _, result = count_to(1, c(0.5, dtype: :float64)) { [2] }

      expect(evaluate(result)).to eql(2.0)
    end

    it "refuses a condition that is no scalar, as soon as that is known" do
      known_when_run = tf.while_loop(->(x) { x < 3 }, ->(x) { x + 1 }, [[0, 1]])

      expect { tf.while_loop(->(_) { [true, false] }, ->(i) { i }, [0]) }
        .to raise_value_error(/condition must be a scalar/)
      expect { evaluate(known_when_run) }.to be_refused(/scalar/)
    end

    it "refuses a variable that starts from the loop's state" do
      expect { count_to(3, 0.0) { |_, sum| [tf.variable(sum + 1)] } }
        .to raise_value_error(/cannot depend on a loop variable/)
    end

    it "refuses an inner tensor outside" do
      inner = nil
      count_to(1, 0) do |_, x|
        inner = x + 1
        [inner]
      end

      expect { inner * 2 }.to raise_value_error(/inside the loop while/)
      expect { count_to(1, 0) { [inner] } }.to raise_value_error(/inside the loop while/)
      expect { evaluate(inner) }.to raise_error(TensorStream::TensorStreamError, /inside/)
    end

    it "leaves no loop open after an error" do
      expect { count_to(1) { raise IOError } }.to raise_error(IOError)
      expect(evaluate(c(1) + 1)).to eq(2)
    end

    it "names the op and the iteration that failed" do
      result = count_to(5, 0) { |i, _| [tf.gather([7, 8, 9], i, name: "lookup")] }

      expect { evaluate(result) }.to raise_execution_error(a_string_including("lookup", "iteration 4"))
    end
  end
end
