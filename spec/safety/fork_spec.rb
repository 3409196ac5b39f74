# frozen_string_literal: true

RSpec.describe "a forked child", if: Process.respond_to?(:fork) do
  include Graphs

  include_context "with hazards"

  let(:x) { tf.placeholder(:float32) }
  # It is large enough to use the worker threads, and equals 300 * x**2.
  let!(:product) do
    square = tf.fill([300, 300], x)
    tf.reduce_mean(tf.matmul(square, square))
  end

  def compute(value) = session.run(product, feed_dict: {x => value})

  def while_running(*fetches)
    threads = fetches.map { |fetch| Thread.new { session.run(fetch) } }
    yield
  ensure
    threads.each(&:kill).each(&:join)
  end

  it "computes before and after its parent has" do
    expect(in_child { compute(1) }).to eq(300)
    expect(compute(2)).to eq(1200)
    expect(in_child { compute(3) }).to eq(2700)
  end

  it "may compute and fork a child of its own" do
    compute(2)
    grandchilds_result = in_child do
      compute(3)
      in_child { compute(4) }
    end

    expect(grandchilds_result).to eq(4800)
  end

  it "can make long runs after its parent has" do
    count = tf.while_loop(->(i) { i < 1000 }, ->(i) { i + 1 }, [c(0)])

    expect(session.run(count)).to eq([1000])
    expect(in_child { session.run(count) }).to eq([1000])
  end

  it "computes while other threads do parallel work" do
    state = tf.variable(tf.zeros([200, 200]))
    busy = endless_loop { state.assign(tf.tanh(tf.matmul(state, state)) + 1.0) }
    initialize_variables

    while_running(busy) do
      wait_until { session.run(tf.reduce_min(state)).positive? }
      (1..8).each do |value|
        expect(in_child { compute(value) }).to eq(300 * value**2)
      end
    end
  end

  {
    "in place" => ->(total) { total.assign_add(1.0) },
    "from its old value" => ->(total) { total.assign(total + 1.0) }
  }.each do |how, update|
    it "finds a variable whole and free while other threads update it #{how}" do
      total = tf.variable(tf.zeros([300_000]))
      busy = endless_loop { update.call(total) }
      increment = tf.group([total.assign(total + 1.0)])
      extremes = {min: tf.reduce_min(total), max: tf.reduce_max(total)}
      initialize_variables

      while_running(busy, busy, busy) do
        wait_until { session.run(extremes)[:min].positive? }
        6.times do
          before, _, after = in_child { [extremes, increment, extremes].map { |fetch| session.run(fetch) } }

          expect(before[:max]).to eq(before[:min])
          expect(after.values).to all(eq(before[:min] + 1))
        end
      end
    end
  end

  it "draws its own unseeded random numbers" do
    noise = tf.random_uniform([4])
    draws = [session.run(noise)]
    2.times { draws << in_child { session.run(noise) } }
    draws << session.run(noise)

    expect(draws.uniq).to eq(draws)
  end

  it "cannot go on with a run that it was forked from" do
    refused_status = 7
    parent = Process.pid
    child = nil
    product.breakpoint! { child = fork }

    # Both processes return from this run.
    begin
      result = compute(1)
    rescue TensorStream::ValueError => error
      raise if Process.pid == parent

      exit!(refused_status) if error.message.include?("forked")
    ensure
      exit!(1) unless Process.pid == parent
    end

    _, status = Timeout.timeout(deadline) { Process.wait2(child) }
    expect(status.exitstatus).to eq(refused_status)
    expect(result).to eq(300)
  end
end
