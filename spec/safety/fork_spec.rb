# frozen_string_literal: true

RSpec.describe "a forked child", if: Process.respond_to?(:fork) do
  include_context "with hazards"

  let(:x) { ts.placeholder(:float32) }
  let!(:product) { ts.fill([300, 300], x).then { |square| ts.reduce_mean(ts.matmul(square, square)) } }

  def compute(value) = session.run(product, feed_dict: {x => value})

  def while_running(*fetches)
    threads = fetches.map { |fetch| Thread.new { session.run(fetch) } }
    yield
  ensure
    threads.each(&:kill).each(&:join)
  end

  it "computes before and after its parent has" do
    expect([in_child { compute(1) }, compute(2), in_child { [compute(3), in_child { compute(4) }] }]).to eq([300, 1200, [2700, 4800]])
  end

  it "can make long runs after its parent has" do
    count = ts.while_loop(->(i) { i < 1000 }, ->(i) { i + 1 }, [ts.constant(0)])
    expected = session.run(count)
    expect(in_child { session.run(count) }).to eq(expected)
  end

  it "computes while other threads do parallel work" do
    state = ts.variable(ts.zeros([200, 200]))
    busy = endless { state.assign(ts.tanh(ts.matmul(state, state)) + 1.0) }
    start
    while_running(busy) do
      wait_until { session.run(ts.reduce_min(state)).positive? }
      expect((1..8).map { |value| in_child { compute(value) } }).to eq((1..8).map { |value| 300 * value**2 })
    end
  end

  {
    "in place" => ->(total) { total.assign_add(1.0) },
    "from its old value" => ->(total) { total.assign(total + 1.0) }
  }.each do |how, update|
    it "finds a variable whole and free while other threads update it #{how}" do
      total = ts.variable(ts.zeros([300_000]))
      busy, step = endless { update.call(total) }, ts.group([total.assign(total + 1.0)])
      extremes = [ts.reduce_min(total), ts.reduce_max(total)]
      start
      while_running(busy, busy, busy) do
        wait_until { session.run(extremes).first.positive? }
        6.times do
          before, _, after = in_child { [session.run(extremes), session.run(step), session.run(extremes)] }
          expect([before, after]).to eq([[before.first] * 2, [before.first + 1] * 2])
        end
      end
    end
  end

  it "draws its own unseeded random numbers" do
    noise = ts.random_uniform([4])
    draws = [session.run(noise), in_child { session.run(noise) }, in_child { session.run(noise) }, session.run(noise)]
    expect(draws.uniq.size).to eq(4)
  end

  it "cannot go on with a run that it was forked from" do
    parent, child = Process.pid, nil
    product.breakpoint! { child = fork }
    begin
      result = compute(1)
    rescue TensorStream::ValueError => error
      exit!(error.message.include?("forked") ? 7 : 1)
    ensure
      exit!(1) unless Process.pid == parent
    end
    expect([result, Timeout.timeout(deadline) { Process.wait2(child).last.exitstatus }]).to eq([300, 7])
  end
end
