# frozen_string_literal: true

RSpec.describe "threads" do
  include Graphs

  include_context "with hazards"

  it "get their own answers from one session, from the first run on" do
    x = tf.placeholder(:float32, shape: [nil, 200])
    y = tf.reduce_sum(tf.matmul(x, tf.ones([200, 300])), 1)
    shared_session = tf.session

    wrong_answers = in_threads(4) do |thread|
      (1..60).count do |step|
        rows = 1 + (step * 7 + thread) % 40
        value = thread * 100 + step
        shared_session.run(y, feed_dict: {x => [[value] * 200] * rows}) != [value * 60_000.0] * rows
      end
    end
    expect(wrong_answers).to all(eq(0))
  end

  describe "that update a variable" do
    # Large enough for a run to give up the GVL, and to be shared among workers.
    let!(:total) { tf.variable(tf.zeros([200_000])) }
    # Each adds 1.
    let(:updates) do
      {
        assign_add: total.assign_add(1.0),
        assign: total.assign(total + 1.0),
        optimizer: TensorStream::Train::GradientDescentOptimizer.new(1.0).minimize(-tf.reduce_sum(total))
      }
    end

    [%i[assign_add] * 4, %i[assign] * 4, %i[optimizer] * 4, %i[assign assign_add assign optimizer]].each do |writers|
      it "lose nothing and show nothing half done, with #{writers.uniq.join(" and ")}" do
        steps = writers.map { |kind| tf.group([updates.fetch(kind)]) }
        extremes = [tf.reduce_min(total), tf.reduce_max(total)]
        fetch_of_thread = [*steps, extremes]
        initialize_variables

        *, seen_by_reader = in_threads(5) { |thread| Array.new(60) { session.run(fetch_of_thread[thread]) } }
        expect(seen_by_reader).to all(satisfy { |lowest, highest| lowest == highest })
        expect(session.run(extremes)).to all(eq(4 * 60.0))
      end
    end

    it "lose nothing when each has its own session, and plans are dropped meanwhile" do
      step = tf.group([updates[:assign]])
      initialize_variables
      in_threads(4) do
        own_session = tf.session
        40.times do
          own_session.run(step)
          own_session.clear_session_cache
        end
      end

      expect(session.run(tf.reduce_min(total))).to eq(4 * 40.0)
    end

    it "take whole steps of an optimizer with slots", numerics: :tensorflow do
      step = TensorStream::Train::AdamOptimizer.new(0.01).minimize(tf.reduce_sum(tf.square(total - 3.0)))
      initialize_variables
      40.times { session.run(step) }
      trained_alone = session.run(total, as: :tensor)

      initialize_variables
      in_threads(4) { 10.times { session.run(step) } }
      expect(session.run(total, as: :tensor)).to eq(trained_alone)
    end
  end

  it "keep running, and using the session, during a long run" do
    stop_flag = tf.variable(0)
    iterations = tf.variable(0)
    looping = endless_loop(stop_flag) { iterations.assign_add(1) }
    stop = stop_flag.assign(1)
    initialize_variables

    runner = Thread.new { session.run(looping) }
    wait_until { session.run(iterations) > 100 }
    session.run(stop)
    expect(runner.join(deadline).value).to eq(session.run(iterations))
  end

  it "get the same bits from the same seed, whoever else is running", numerics: :tensorflow do
    tf.set_random_seed(7)
    noise = tf.random_normal([300, 300], seed: 1)
    y = tf.reduce_sum(tf.tanh(tf.matmul(noise, noise) / 17.0), 0)
    alone = Array.new(4) { session.run(y) }

    together = in_threads(4) do
      own_session = tf.session
      Array.new(4) { own_session.run(y) }
    end
    expect(together).to all(eq(alone))
  end

  describe "and the floating-point mode", numerics: :tensorflow do
    let(:x) { tf.placeholder(:float64) }

    # Bits, since a comparison of Floats would itself take a subnormal for zero in the wrong mode.
    def bits_of_a_subnormal = [Float::MIN / 4].pack("G").unpack1("Q>")

    it "keep their subnormals after a run that flushes its own to zero" do
      expect(session.run(x / 4.0, feed_dict: {x => Float::MIN})).to eq(0.0)
      expect(bits_of_a_subnormal).to eq(2**50)
    end

    it "keep them after a run that fails" do
      expect { session.run(tf.gather(x, 5), feed_dict: {x => [1.0]}) }.to raise_execution_error(/index 5/)
      expect(bits_of_a_subnormal).to eq(2**50)
    end
  end

  [600, 3000].each do |depth|
    it "can run a graph #{depth} deep on a Fiber's small stack" do
      x = tf.placeholder(:float32)
      chain = depth.times.reduce(x) { |sum, _| sum + 1.0 }
      fiber = Fiber.new { session.run(chain, feed_dict: {x => 0.0}) }

      expect(fiber.resume).to eq(depth)
    end
  end
end
