# frozen_string_literal: true

RSpec.describe "interruption", numerics: :tensorflow do
  include Graphs

  include_context "with hazards"
  include_context "with files"

  # 0 before the long work, 1 while it goes on, and 2 after it.
  let!(:stage) { tf.variable(0) }

  # Calls the block on another thread, once the long work has begun.
  def once_started
    Thread.new do
      wait_until { stage.read_value == 1 }
      yield
    end
  end

  shared_examples "a run that can be stopped" do
    # Fetches run from left to right.
    let!(:fetches) { [stage.assign(1), tf.group([work]), stage.assign(2)] }

    before { initialize_variables }

    # The session still works, and the last assignment never ran.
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
      stage_reached = in_child do
        trap(:INT, "DEFAULT")
        once_started { Process.kill(:INT, Process.pid) }
        session.run(fetches)
      rescue Interrupt
        session.run(stage)
      end

      expect(stage_reached).to eq(1)
    end
  end

  context "of a huge matmul" do
    let(:square) { tf.ones([6000, 6000]) }
    let(:work) { tf.matmul(square, square) }

    include_examples "a run that can be stopped"
  end

  context "of an endless loop" do
    let(:work) { endless_loop }

    include_examples "a run that can be stopped"
  end

  context "by trapped signals", if: Signal.list.key?("USR1") do
    it "lets the handler use the session, resumes the run, and applies nothing twice" do
      stop_flag = tf.variable(0)
      starts = tf.variable(0)
      iterations = tf.variable(0)
      fetches = [starts.assign_add(1), stage.assign(1), endless_loop(stop_flag) { iterations.assign_add(1) }]
      stop = stop_flag.assign(1)
      initialize_variables

      handled = 0
      previous_handler = trap(:USR1) do
        handled += 1
        session.run(stop) if handled == 5
      end
      once_started do
        (1..5).each do |sent|
          Process.kill(:USR1, Process.pid)
          wait_until { handled == sent }
        end
      end
      *, counted_by_loop = Timeout.timeout(deadline) { session.run(fetches) }

      expect(session.run(starts)).to eq(1)
      expect(session.run(iterations)).to eq(counted_by_loop)
    ensure
      trap(:USR1, previous_handler)
    end
  end

  it "leaves no variable half written, and none is written afterwards" do
    total = tf.variable(tf.zeros([1_000_000]))
    descent = TensorStream::Train::GradientDescentOptimizer.new(1.0)
    busy = endless_loop do
      in_place = total.assign_add(1.0)
      by_optimizer = descent.apply_gradients([[tf.ones([1_000_000]), total]])
      from_old_value = total.assign(total + 1.0)
      tf.group([in_place, by_optimizer, from_old_value])
    end
    extremes = [tf.reduce_min(total), tf.reduce_max(total)]
    increment = tf.group([total.assign(total + 1.0)])
    initialize_variables

    (11..22).each do |milliseconds|
      expect { Timeout.timeout(milliseconds / 1000.0) { session.run(busy) } }.to raise_error(Timeout::Error)
      lowest, highest = session.run(extremes)
      expect(highest).to eq(lowest)

      session.run(increment)
      expect(session.run(extremes)).to all(eq(lowest + 1))
    end
  end

  it "frees a run that is waiting for its turn, and the runs behind that" do
    total = tf.variable(0)
    looping = endless_loop { total.assign_add(1) }
    initialize_variables
    holder = Thread.new { session.run(looping) }
    wait_until { total.read_value.positive? }

    expect { Timeout.timeout(0.05) { session.run(total.assign(total + 1)) } }.to raise_error(Timeout::Error)
    expect(Timeout.timeout(deadline) { session.run(total.assign_add(1)) }).to be_positive
  ensure
    holder&.kill&.join
  end

  it "reaches the conversion of a huge feed" do
    x = tf.placeholder(:int8)
    matrix = [Array.new(1000, 1)] * 1000
    # A conversion that got to the end would raise a ValueError for the nil.
    feed = [*[matrix] * 2000, nil]

    expect { Timeout.timeout(0.05) { session.run(x, feed_dict: {x => feed}) } }.to raise_error(Timeout::Error)
  end

  it "of the reading and writing of a huge file leaves the old one as it was" do
    path = scratch("huge.npy")
    huge = TensorStreamRs::Tensor.new(shape: [2**26])
    huge.save(path)

    expect { Timeout.timeout(0.005) { loop { TensorStreamRs::Tensor.load(path) } } }.to raise_error(Timeout::Error)
    expect { Timeout.timeout(0.005) { loop { huge.save(path) } } }.to raise_error(Timeout::Error)
    expect(Dir.children(folder)).to eq(["huge.npy"])
    expect(TensorStreamRs::Tensor.load(path).shape).to eq([2**26])
  end

  it "lets the process exit while a thread is in a run" do
    script = <<~RUBY
      TensorStreamRs.loop_limit = 2**62
      looping = TensorStream.while_loop(->(i) { i > -1.0 }, ->(i) { i + 1.0 }, [TensorStream.constant(0.0)])
      runner = Thread.new { TensorStream.session.run(looping) }
      runner.join(0.2)
      exit(runner.alive? ? 5 : 1)
    RUBY
    child = spawn(RbConfig.ruby, "-I", RubyProcess::LIB, "-r", "tensor_stream_rs", "-e", script)

    _, status = Timeout.timeout(deadline) { Process.wait2(child) }
    expect(status.exitstatus).to eq(5)
  end
end
