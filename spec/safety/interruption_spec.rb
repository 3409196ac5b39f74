# frozen_string_literal: true

RSpec.describe "interruption", numerics: :tensorflow do
  include_context "with hazards"

  let!(:stage) { ts.variable(0) }

  # Fetches run from left to right, so the stage is 1 for as long as the work goes on.
  def staged(work) = [stage.assign(1), ts.group([work]), stage.assign(2)].tap { start }

  def once_started
    Thread.new do
      wait_until { stage.read_value == 1 }
      yield
    end
  end

  {
    "a huge matmul" => -> { ts.ones([6000, 6000]).then { |square| ts.matmul(square, square) } },
    "an endless loop" => -> { endless }
  }.each do |name, work|
    context "of #{name}" do
      let!(:fetches) { staged(instance_exec(&work)) }

      after { expect(session.run(stage + 10)).to be <= 11 }

      it "works by Timeout" do
        expect { Timeout.timeout(0.2) { session.run(fetches) } }.to raise_error(Timeout::Error)
      end

      it "works by Thread#raise" do
        main = Thread.current
        once_started { main.raise(IOError) }
        expect { session.run(fetches) }.to raise_error(IOError)
      end

      it "works by Thread#kill" do
        runner = Thread.new { session.run(fetches) }
        once_started { runner.kill }
        expect(runner.join(deadline).value).to be_nil
      end

      it "works by Ctrl-C", if: Process.respond_to?(:fork) do
        reached = in_child do
          trap(:INT, "DEFAULT")
          once_started { Process.kill(:INT, Process.pid) }
          session.run(fetches)
        rescue Interrupt
          session.run(stage)
        end
        expect(reached).to eq(1)
      end
    end
  end

  it "resumes after trapped signals, which may use the session, and applies nothing twice", if: Signal.list.key?("USR1") do
    flag, before, iterations = Array.new(3) { ts.variable(0) }
    fetches, raising = [before.assign_add(1), stage.assign(1), endless(flag) { iterations.assign_add(1) }], flag.assign(1)
    start
    signals = 0
    previous = trap(:USR1) { session.run(raising) if (signals += 1) == 5 }
    once_started { (1..5).each { |count| Process.kill(:USR1, Process.pid).then { wait_until { signals == count } } } }
    counted = Timeout.timeout(deadline) { session.run(fetches) }.last
    expect(session.run(before, iterations)).to eq([1, counted])
  ensure
    trap(:USR1, previous)
  end

  it "leaves no variable half written, and none is written afterwards" do
    total = ts.variable(ts.zeros([1_000_000]))
    descent = TensorStream::Train::GradientDescentOptimizer.new(1.0)
    busy = endless { ts.group([total.assign_add(1.0), descent.apply_gradients([[ts.ones([1_000_000]), total]]), total.assign(total + 1.0)]) }
    extremes, step = [ts.reduce_min(total), ts.reduce_max(total)], ts.group([total.assign(total + 1.0)])
    start
    (1..12).each do |extra|
      expect { Timeout.timeout(0.01 + extra / 1000.0) { session.run(busy) } }.to raise_error(Timeout::Error)
      low, high = session.run(extremes)
      session.run(step)
      expect([high, *session.run(extremes)]).to eq([low, low + 1, low + 1])
    end
  end

  it "frees a run that is waiting for its turn, and the runs behind that" do
    total = ts.variable(0)
    looping = endless { total.assign_add(1) }
    start
    holder = Thread.new { session.run(looping) }
    wait_until { total.read_value.positive? }
    expect { Timeout.timeout(0.05) { session.run(total.assign(total + 1)) } }.to raise_error(Timeout::Error)
    expect(Timeout.timeout(deadline) { session.run(total.assign_add(1)) }).to be_positive
  ensure
    holder&.kill&.join
  end

  it "reaches the conversion of a huge feed" do
    x = ts.placeholder(:int8)
    row = Array.new(1000, 1)
    feed = [[row] * 1000] * 2000 << nil
    expect { Timeout.timeout(0.05) { session.run(x, feed_dict: {x => feed}) } }.to raise_error(Timeout::Error)
  end

  it "reaches the reading and writing of a huge file, and leaves the old one as it was" do
    Dir.mktmpdir do |folder|
      path, huge = File.join(folder, "huge.npy"), TensorStreamRs::Tensor.new(shape: [2**26])
      huge.save(path)
      expect { Timeout.timeout(0.005) { loop { TensorStreamRs::Tensor.load(path) } } }.to raise_error(Timeout::Error)
      expect { Timeout.timeout(0.005) { loop { huge.save(path) } } }.to raise_error(Timeout::Error)
      expect([Dir.children(folder), TensorStreamRs::Tensor.load(path).shape]).to eq([["huge.npy"], [2**26]])
    end
  end

  it "lets the process exit while a thread is in a run" do
    script = <<~RUBY
      TensorStreamRs.loop_limit = 2**62
      looping = TensorStream.while_loop(->(i) { i > -1.0 }, ->(i) { i + 1.0 }, [TensorStream.constant(0.0)])
      Thread.new { TensorStream.session.run(looping) }.join(0.2)
      exit 5
    RUBY
    child = spawn(RbConfig.ruby, "-I", File.expand_path("../../lib", __dir__), "-r", "tensor_stream_rs", "-e", script)
    expect(Timeout.timeout(deadline) { Process.wait2(child).last.exitstatus }).to eq(5)
  end
end
