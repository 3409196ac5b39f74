# frozen_string_literal: true

RSpec.describe "native memory" do
  include_context "with hazards"

  let(:native) { TensorStreamRs::Native }
  let(:megabyte) { 2**20 }

  # On a thread of its own, so that no stale pointer on this stack keeps anything alive.
  def growth(&block)
    measure = -> { 3.times { GC.start }.then { native.live_bytes } }
    before = measure.call
    Thread.new(&block).join
    measure.call - before
  end

  def on_new_graph
    ts.graph.as_default { yield ts.session }
  end

  it "is held by a graph's variables" do
    ts.variable(ts.zeros([megabyte]))
    graph = ts.get_default_graph
    expect(growth { graph.as_default { start } }).to be >= 7 * megabyte
  end

  it "is given back by dropped graphs, with no call to the collector" do
    peak = before = native.live_bytes
    left = growth do
      40.times do
        on_new_graph do |own|
          ts.variable(ts.zeros([2 * megabyte]))
          own.run(ts.global_variables_initializer)
        end
        peak = [peak, native.live_bytes].max
      end
    end
    expect(left).to be < 40 * megabyte
    expect(peak - before).to be < 320 * megabyte
  end

  it "is given back by dropped results, with no call to the collector" do
    ones, before = ts.ones([2 * megabyte]), native.live_bytes
    expect(Array.new(40) { session.run(ones, as: :tensor).then { native.live_bytes } }.max - before).to be < 320 * megabyte
  end

  describe "for narrow integers" do
    let(:x) { ts.placeholder(:uint8) }
    let!(:feed_dict) { {x => TensorStreamRs::Tensor.new([[3], [200]], dtype: :uint8).broadcast_to([2, megabyte + 1]).dup} }

    before { TensorStreamRs.memory_limit = 3 * megabyte }

    it "is not multiplied by reductions", numerics: :ruby do
      fetches = [ts.reduce_sum(x, 1), ts.reduce_mean(x), ts.reduce_min(x), ts.argmax(ts.reshape(x, [-1])), ts.reduce_all(x > 3, 1)]
      expect(session.run(fetches, feed_dict:)).to eq([[3 * (megabyte + 1), 200 * (megabyte + 1)], 101, 3, megabyte + 1, [false, true]])
    end

    it "is not multiplied by totals and scans that wrap", numerics: :tensorflow do
      fetches = [ts.reduce_sum(x, 1), ts.reduce_prod(x, 0)[0], ts.cumsum(x, axis: 1)[1][2]]
      expect(session.run(fetches, feed_dict:)).to eq([[3, 200], 600 % 256, 600 % 256])
    end
  end

  it "is joined by nothing that a dropped session leaves behind" do
    sum = ts.constant(1) + 2
    objects = -> { 3.times { GC.start }.then { ObjectSpace.count_objects[:T_DATA] } }
    before = session.run(sum).then { objects.call }
    in_threads(1) { 1000.times { ts.session.run(sum) } }
    expect(objects.call - before).to be < 500
  end

  describe "of a large working set" do
    let(:element) { ts.placeholder(:float32, shape: []) }
    let(:total) { ts.reduce_max(ts.fill([24 * megabyte], element)) }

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
      ts.graph.as_default { session.run(ts.constant(1.0)) }
      session.last_session_context
      session.close
      expect(growth { TensorStreamRs::Tensor.new(shape: [40 * megabyte]).size }).to be < megabyte
      expect(native.idle_bytes).to be <= 128 * megabyte
    end

    it "is given back when its plan is evicted" do
      x = ts.placeholder(:float32)
      doubled = x * 2.0
      (1..200).each { |count| session.run(doubled, feed_dict: {x => [1.0] * count}) }
      GC.start
      expect(native.idle_bytes).to be <= 128 * megabyte
    end
  end

  it "does not grow with ever-changing feed shapes" do
    x = ts.placeholder(:float32)
    y = ts.reduce_sum(ts.tanh(ts.matmul(x, x, transpose_a: true)) + ts.reduce_mean(x * x))
    rows = TensorStreamRs::Tensor.new([[0.5] * 16] * 3000)
    held = [1..300, 301..2000].map do |counts|
      counts.each { |count| session.run(y, feed_dict: {x => rows[0...count + 500]}) }
      GC.start
      [native.live_bytes, native.idle_bytes]
    end
    expect(held.last.first - held.first.first).to be < 4 * megabyte
    expect(held.last.last).to be <= 128 * megabyte
  end

  it "is given back by failed and interrupted runs" do
    index = ts.placeholder(:int32)
    noise = ts.random_uniform([megabyte])
    failing, looping = ts.gather(noise, index), [noise, endless]
    before = native.live_bytes
    5.times do
      expect { session.run(failing, feed_dict: {index => -1}) }.to raise_error(/index -1/)
      expect { Timeout.timeout(0.03) { session.run(looping) } }.to raise_error(Timeout::Error)
    end
    expect { wait_until { native.live_bytes < before + megabyte } }.not_to raise_error
  end
end
