# frozen_string_literal: true

RSpec.describe "threads" do
  include_context "with hazards"

  it "get their own answers from one session, from the first run on" do
    x = ts.placeholder(:float32, shape: [nil, 200])
    y = ts.reduce_sum(ts.matmul(x, ts.ones([200, 300])), 1)
    session
    wrong = in_threads(4) do |thread|
      (1..60).count do |step|
        rows, value = 1 + (step * 7 + thread) % 40, thread * 100 + step
        session.run(y, feed_dict: {x => [[value] * 200] * rows}) != [value * 60_000.0] * rows
      end
    end
    expect(wrong).to eq([0] * 4)
  end

  describe "that update a variable" do
    # Large enough for a run to give up the GVL, and to be shared among workers.
    let!(:total) { ts.variable(ts.zeros([200_000])) }
    let(:updates) do
      {
        assign_add: total.assign_add(1.0),
        assign: total.assign(total + 1.0),
        optimizer: TensorStream::Train::GradientDescentOptimizer.new(1.0).minimize(-ts.reduce_sum(total))
      }
    end

    [%i[assign_add], %i[assign], %i[optimizer], %i[assign assign_add assign optimizer]].each do |kinds|
      it "lose nothing and show nothing half done, with #{kinds.uniq.join(" and ")}" do
        steps, extremes = updates.values_at(*kinds).map { |update| ts.group([update]) }, [ts.reduce_min(total), ts.reduce_max(total)]
        start
        seen = in_threads(5) { |thread| Array.new(60) { session.run((thread == 4) ? extremes : steps[thread % steps.size]) } }.last
        expect(seen.reject { |low, high| low == high }).to be_empty
        expect(session.run(extremes)).to eq([240.0, 240.0])
      end
    end

    it "lose nothing when each has its own session, and plans are dropped meanwhile" do
      step = ts.group([updates[:assign]])
      start
      in_threads(4) { ts.session.then { |own| 40.times { own.run(step).then { own.clear_session_cache } } } }
      expect(session.run(ts.reduce_min(total))).to eq(160.0)
    end

    it "take whole steps of an optimizer with slots", numerics: :tensorflow do
      step = TensorStream::Train::AdamOptimizer.new(0.01).minimize(ts.reduce_sum(ts.square(total - 3.0)))
      results = [1, 4].map do |threads|
        start
        in_threads(threads) { (40 / threads).times { session.run(step) } }
        session.run(total, as: :tensor)
      end
      expect(results.last).to eq(results.first)
    end
  end

  it "keep running, and using the session, during a long run" do
    flag, iterations = ts.variable(0), ts.variable(0)
    looping, raising = endless(flag) { iterations.assign_add(1) }, flag.assign(1)
    start
    runner = Thread.new { session.run(looping) }
    wait_until { session.run(iterations) > 100 }
    session.run(raising)
    expect(runner.join(deadline).value).to eq(session.run(iterations))
  end

  it "get the same bits from the same seed, whoever else is running", numerics: :tensorflow do
    ts.set_random_seed(7)
    a = ts.random_normal([300, 300], seed: 1)
    y = ts.reduce_sum(ts.tanh(ts.matmul(a, a) / 17.0), 0)
    alone = Array.new(4) { session.run(y) }
    expect(in_threads(4) { ts.session.then { |own| Array.new(4) { own.run(y) } } }.uniq).to eq([alone])
  end

  it "keep their own floating-point mode", numerics: :tensorflow do
    x, smallest = ts.placeholder(:float64), Float::MIN
    expect(session.run(x / 4.0, feed_dict: {x => smallest})).to eq(0.0)
    expect([smallest / 4].pack("G")).to eq([2**50].pack("Q>"))
    expect { session.run(ts.gather(x, 5), feed_dict: {x => [1.0]}) }.to raise_error(/index 5/)
    expect([smallest / 4].pack("G")).to eq([2**50].pack("Q>"))
  end

  it "can run a deep graph on a Fiber's small stack" do
    x = ts.placeholder(:float32)
    chains = [600, 3000].map { |depth| depth.times.reduce(x) { |sum, _| sum + 1.0 } }
    expect(Fiber.new { chains.map { |chain| session.run(chain, feed_dict: {x => 0.0}) } }.resume).to eq([600.0, 3000.0])
  end
end
