# frozen_string_literal: true

require "timeout"

RSpec.describe "while_loop" do
  let(:ts) { TensorStream }
  let(:session) { ts.session(:rust_evaluator) }

  def count_to(limit, *start, **options, &body)
    ts.while_loop(->(i, *) { i < limit }, ->(i, *state) { [i + 1, *body&.call(i, *state)] }, [0, *start], **options)
  end

  def run(fetches, feeds = {})
    session.run(ts.global_variables_initializer)
    session.run(fetches, feed_dict: feeds)
  end

  it "calls cond and body once, and updates all variables together" do
    calls = []
    cond = ->(i, _, _) { (i < 10).tap { calls << :cond } }
    body = ->(i, a, b) { [i + 1, b, a + b].tap { calls << :body } }

    expect(run(ts.while_loop(cond, body, [0, 0, 1]))).to eq([10, 55, 89])
    expect(calls).to eq(%i[cond body])
  end

  it "tests the condition before each iteration, with zero as false" do
    start = ts.placeholder(:int32)
    result = ts.while_loop(->(n, _) { n }, ->(n, sum) { [n - 1, sum + n] }, [start, 0])

    expect([0, 4].map { |value| run(result, start => value) }).to eq([[0, 0], [0, 10]])
  end

  it "counts by any step in either width, past the top of its type too, and with or without reading the count", numerics: :tensorflow do
    [[:int32, 2**31], [:int64, 2**63]].product([false, true]) do |(dtype, top), reads|
      start, step, limit = Array.new(3) { ts.placeholder(dtype, shape: []) }
      body = ->(i, sum) { [i + step, sum + (reads ? i : step)] }
      result = ts.while_loop(->(i, _) { i < limit }, body, [start, ts.constant(0, dtype:)], maximum_iterations: 9000)
      wrap = ->(number) { (number + top) % (2 * top) - top }

      [[0, 1, 5000], [-7, 3, 20], [0, 3, 21], [5, 1, 5], [0, 0, 1], [0, -2, 1], [0, 1, 10_000], [top - 12, 5, top - 1]].each do |from, by, to|
        expected = 9000.times.reduce([from, 0]) do |(i, sum), _|
          break [i, sum] if i >= to

          [i + by, sum + (reads ? i : by)].map(&wrap)
        end
        expect(run(result, start => from, step => by, limit => to)).to eq(expected)
      end
    end
  end

  it "leaves its start values as they were" do
    start = ts.variable([1.0, 2.0])

    expect(run([count_to(3, start) { |_, x| [x * 2] }.last, start])).to eq([[8.0, 16.0], [1.0, 2.0]])
  end

  it "lets shapes change, and claims no shape that may" do
    _, list, fixed = count_to(3, [9], [1.0, 2.0]) { |i, items, _| [ts.concat([items, [i]], 0), ts.constant([3.0, 4.0])] }

    expect([list.shape.known?, fixed.shape.shape]).to eq([false, [2]])
    expect([list.data_type, fixed.data_type]).to eq(%i[int32 float32])
    expect(run([list, ts.shape(list)])).to eq([[9, 0, 1, 2], [4]])
  end

  it "uses outer tensors, placeholders and variables, branches and further loops" do
    step, scale, outer = ts.placeholder(:int32), ts.variable(2), ts.constant(5) + 1
    _, total = count_to(4, 0) do |i, sum|
      [sum + ts.case(ts.equal(i, 0) => outer, ts.equal(i, 1) => scale, :default => count_to(i, 0) { |_, inner| [inner + step] }.last)]
    end

    expect(run(total, step => 10)).to eq(6 + 2 + 20 + 30)
  end

  it "reads a variable that it assigns afresh on each iteration" do
    counter = ts.variable(1)
    _, seen, _ = run(count_to(4, 0, 0) { |_, sum, _| [sum + counter, counter.assign(counter * 2)] })

    expect([seen, session.run(counter)]).to eq([1 + 2 + 4 + 8, 16])
  end

  it "runs an assignment that a result waits for on every iteration" do
    counter = ts.variable(0)
    run(count_to(5, 0) { |i, _| [ts.control_dependencies([counter.assign_add(i)]) { i * 1 }] }.last)

    expect(session.run(counter)).to eq(10)
  end

  it "waits for the control dependencies around it" do
    flag = ts.placeholder(:int32)
    result = ts.control_dependencies([ts.assert_equal(flag, 1)]) { count_to(2).first }

    expect(run(result, flag => 1)).to eq(2)
    expect { run(result, flag => 0) }.to raise_error(TensorStream::InvalidArgumentError)
  end

  it "draws fresh random numbers on each iteration" do
    draws = run(count_to(20, [0.0]) { |_, list| [ts.concat([list, ts.random_uniform([1])], 0)] }.last)

    expect(draws.uniq.size).to eq(21)
  end

  it "does work that does not depend on the loop only if an iteration runs" do
    iterations, index = ts.placeholder(:int32), ts.placeholder(:int32)
    _, total = count_to(iterations, 0) { |_, sum| [sum + ts.gather([1, 2], index)] }

    expect(run(total, iterations => 0, index => 7)).to eq(0)
    expect(run(total, iterations => 3, index => 1)).to eq(6)
  end

  it "makes a variable in its body once" do
    _, total = count_to(3, 0.0) { |_, sum| [sum + ts.reduce_sum(ts.variable(ts.ones([2]) * 2))] }

    expect(run(total)).to eq(12.0)
    expect { count_to(3, 0.0) { |_, sum| [ts.variable(sum + 1)] } }.to raise_error(TensorStream::ValueError, /cannot depend on a loop variable/)
  end

  it "can take gradients and train in its body" do
    weight = ts.variable(0.0)
    _, descended = count_to(50, 0.0) { |_, x| [x - ts.gradients(ts.square(x - 3), [x])[0] * 0.25] }
    _, steps = count_to(50, 0) do |i, _|
      [ts.control_dependencies([TensorStream::Train::GradientDescentOptimizer.new(0.25).minimize(ts.square(weight - 2))]) { i + 1 }]
    end

    expect(run([descended, steps])).to match([be_within(1e-5).of(3), 50])
    expect(session.run(weight)).to be_within(1e-5).of(2)
  end

  describe "its limits" do
    after { TensorStreamRs.loop_limit = nil }

    it "ends quietly at maximum_iterations" do
      most = ts.placeholder(:int32)
      TensorStreamRs.loop_limit = 2

      expect(run([0, 5, most].flat_map { |limit| count_to(8, maximum_iterations: limit) }, most => 20)).to eq([0, 5, 8])
    end

    it "raises at the loop limit, naming the loop" do
      TensorStreamRs.loop_limit = 100

      expect(run(count_to(99))).to eq([99])
      expect { run(count_to(101, name: "runaway")) }.to raise_error(TensorStreamRs::LimitError, /runaway/)
    end

    it "is stopped by Timeout, and leaves the session usable" do
      endless = ts.while_loop(->(_) { true }, ->(x) { ts.sin(x) }, [1.0], maximum_iterations: 2**60)

      expect { Timeout.timeout(0.05) { run(endless) } }.to raise_error(Timeout::Error)
      expect(run(count_to(2))).to eq([2])
    end
  end

  describe "its errors" do
    def refuse(message) = raise_error(TensorStream::ValueError, message)

    it "refuses bad arguments" do
      expect { ts.while_loop(-> { true }, -> { [] }, []) }.to refuse(/at least one loop variable/)
      expect { ts.while_loop(true, ->(i) { i }, [0]) }.to refuse(/cond must be callable/)
      expect { count_to(1, nil) }.to refuse(/start value must be a tensor, not nil/)
      [-1, 1.5, [1, 2]].each { |limit| expect { count_to(1, maximum_iterations: limit) }.to refuse(/maximum_iterations/) }
    end

    it "refuses the wrong number or types of results" do
      expect { count_to(1, 0) { [] } }.to refuse(/gives 1 values, not 2/)
      expect { count_to(1, 0) { [0.5] } }.to refuse(/result 1 of its body is float32, but must be int32/)
      expect { count_to(1, 0.0) { |_, x| [x.cast(:float64)] } }.to refuse(/is float64, but must be float32/)
      expect(run(count_to(1, ts.constant(0.5, dtype: :float64)) { [2] })).to eql([1, 2.0])
    end

    it "refuses a condition that is no scalar" do
      unknown = ts.while_loop(->(x) { x < 3 }, ->(x) { x + 1 }, [[0, 1]])

      expect { ts.while_loop(->(_) { [true, false] }, ->(i) { i }, [0]) }.to refuse(/condition must be a scalar/)
      expect { run(unknown) }.to raise_error(/scalar/)
    end

    it "refuses an inner tensor outside" do
      inner = nil
      count_to(1, 0) { |_, x| [inner = x + 1] }

      expect { inner * 2 }.to refuse(/inside the loop while/)
      expect { count_to(1, 0) { [inner] } }.to refuse(/inside the loop while/)
      expect { run(inner) }.to raise_error(TensorStream::TensorStreamError, /inside/)
    end

    it "leaves no loop open after an error" do
      expect { count_to(1) { raise IOError } }.to raise_error(IOError)
      expect(run(ts.constant(1) + 1)).to eq(2)
    end

    it "names the op and the iteration that failed" do
      result = count_to(5, 0) { |i, _| [ts.gather([7, 8, 9], i, name: "lookup")] }

      expect { run(result) }.to raise_error { |error| expect(error.message).to include("lookup").and match(/iteration \d/) }
    end
  end
end
