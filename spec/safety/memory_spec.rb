# frozen_string_literal: true

RSpec.describe "native memory" do
  include Graphs

  include_context "with hazards"

  let(:native) { TensorStreamRs::Native }
  let(:megabyte) { 2**20 }

  def collect_garbage
    3.times { GC.start }
  end

  # The bytes that the block leaves behind. It runs on a thread of its own, so that no stale pointer on this stack
  # keeps anything alive.
  def bytes_retained_by(&block)
    collect_garbage
    before = native.live_bytes
    Thread.new(&block).join
    collect_garbage
    native.live_bytes - before
  end

  it "is held by a graph's variables" do
    tf.variable(tf.zeros([megabyte]))
    graph = tf.get_default_graph

    expect(bytes_retained_by { graph.as_default { initialize_variables } }).to be >= 7 * megabyte
  end

  it "is given back by dropped graphs, with no call to the collector" do
    before = native.live_bytes
    levels = []
    retained = bytes_retained_by do
      40.times do
        tf.graph.as_default do
          tf.variable(tf.zeros([2 * megabyte]))
          started
        end
        levels << native.live_bytes
      end
    end

    expect(retained).to be < 40 * megabyte
    expect(levels.max - before).to be < 320 * megabyte
  end

  it "is given back by dropped results, with no call to the collector" do
    ones = tf.ones([2 * megabyte])
    before = native.live_bytes
    levels = Array.new(40) do
      session.run(ones, as: :tensor)
      native.live_bytes
    end

    expect(levels.max - before).to be < 320 * megabyte
  end

  describe "held by a few dropped results" do
    include RubyProcess

    # Twenty results of 1 MB are too few for Ruby to collect by itself.
    def requested_collections(setup)
      Integer(output_of_ruby(<<~RUBY))
        require "tensor_stream_rs"
        ones = TensorStream.ones([2**17])
        session = TensorStream.session
        session.run(ones, as: :tensor)
        #{setup}
        count = 0
        trace = TracePoint.new(:call, :c_call) { |call| count += 1 if call.self == GC && call.method_id == :start }
        trace.enable { 20.times { session.run(ones, as: :tensor) } }
        print count
      RUBY
    end

    it "is collected early" do
      expect(requested_collections("GC.start")).to be_between(1, 2)
    end

    it "does not wait for the lazy sweep of Ruby's own collection" do
      states = output_of_ruby(<<~RUBY)
        require "tensor_stream_rs"
        ones = TensorStream.ones([2**11])
        session = TensorStream.session
        GC.disable
        3000.times { session.run(ones, as: :tensor) }
        GC.enable
        GC.start(immediate_sweep: false)
        before = GC.latest_gc_info(:state)
        session.run(ones, as: :tensor)
        print before, " ", GC.latest_gc_info(:state)
      RUBY

      expect(states).to eq("sweeping none")
    end

    it "is left alone while the collector is disabled" do
      expect(requested_collections("GC.disable")).to eq(0)
    end
  end

  # The input takes two of the three megabytes allowed, so a widened copy would raise.
  describe "for narrow integers" do
    let(:columns) { megabyte + 1 }
    let(:x) { tf.placeholder(:uint8) }
    let!(:rows) { TensorStreamRs::Tensor.new([[3], [200]], dtype: :uint8).broadcast_to([2, columns]).dup }

    before { TensorStreamRs.memory_limit = 3 * megabyte }

    it "is not multiplied by reductions", numerics: :ruby do
      fetches = {
        sum: tf.reduce_sum(x, 1),
        mean: tf.reduce_mean(x),
        min: tf.reduce_min(x),
        argmax: tf.argmax(tf.reshape(x, [-1])),
        all: tf.reduce_all(x > 3, 1)
      }

      expect(session.run(fetches, feed_dict: {x => rows}))
        .to eq(sum: [3 * columns, 200 * columns], mean: 101, min: 3, argmax: columns, all: [false, true])
    end

    it "is not multiplied by totals and scans that wrap", numerics: :tensorflow do
      fetches = {sum: tf.reduce_sum(x, 1), product: tf.reduce_prod(x, 0)[0], cumsum: tf.cumsum(x, axis: 1)[1][2]}

      expect(session.run(fetches, feed_dict: {x => rows})).to eq(sum: [3, 200], product: 600 % 256, cumsum: 600 % 256)
    end
  end

  it "is not kept by objects that a dropped session leaves behind" do
    sum = c(1) + 2
    session.run(sum)
    collect_garbage
    before = ObjectSpace.count_objects[:T_DATA]

    in_threads(1) { 1000.times { tf.session.run(sum) } }
    collect_garbage
    expect(ObjectSpace.count_objects[:T_DATA] - before).to be < 500
  end

  describe "of a large working set" do
    let(:element) { tf.placeholder(:float32, shape: []) }
    let(:total) { tf.reduce_max(tf.fill([24 * megabyte], element)) }

    before do
      native.release_idle_memory
      session.run(total, feed_dict: {element => 1})
      expect(native.idle_bytes).to be > 180 * megabyte
    end

    it "is given back when the session is closed" do
      session.close

      expect(native.idle_bytes).to eq(0)
    end

    it "is no longer reserved once the session is closed, whatever it did in between" do
      tf.graph.as_default { session.run(c(1.0)) }
      session.last_session_context
      session.close

      expect(bytes_retained_by { TensorStreamRs::Tensor.new(shape: [40 * megabyte]).size }).to be < megabyte
      expect(native.idle_bytes).to be <= 128 * megabyte
    end

    it "is given back when its plan is evicted" do
      x = tf.placeholder(:float32)
      doubled = x * 2.0
      (1..200).each { |length| session.run(doubled, feed_dict: {x => [1.0] * length}) }
      GC.start

      expect(native.idle_bytes).to be <= 128 * megabyte
    end
  end

  it "does not grow with ever-changing feed shapes" do
    x = tf.placeholder(:float32)
    y = tf.reduce_sum(tf.tanh(tf.matmul(x, x, transpose_a: true)) + tf.reduce_mean(x * x))
    rows = TensorStreamRs::Tensor.new([[0.5] * 16] * 3000)

    (501..800).each { |length| session.run(y, feed_dict: {x => rows[0...length]}) }
    GC.start
    after_warm_up = native.live_bytes
    (801..2500).each { |length| session.run(y, feed_dict: {x => rows[0...length]}) }
    GC.start

    expect(native.live_bytes - after_warm_up).to be < 4 * megabyte
    expect(native.idle_bytes).to be <= 128 * megabyte
  end

  it "is given back by failed and interrupted runs" do
    index = tf.placeholder(:int32)
    noise = tf.random_uniform([megabyte])
    failing = tf.gather(noise, index)
    looping = [noise, endless_loop]
    collect_garbage
    before = native.live_bytes

    5.times do
      expect { session.run(failing, feed_dict: {index => -1}) }.to raise_execution_error(/index -1/)
      expect { Timeout.timeout(0.03) { session.run(looping) } }.to raise_error(Timeout::Error)
    end
    # An interrupted run winds down on its own thread.
    expect { wait_until { native.live_bytes < before + megabyte } }.not_to raise_error
  end
end
