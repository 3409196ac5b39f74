# frozen_string_literal: true

require "timeout"

# Helpers for the specs of threads, forks, signals and limits.
RSpec.shared_context "with hazards" do
  let(:ts) { TensorStream }
  let(:session) { ts.session }

  around do |example|
    threads = TensorStreamRs.threads
    loop_limit = TensorStreamRs.loop_limit
    TensorStreamRs.threads = 3
    example.run
  ensure
    TensorStreamRs.threads = threads
    TensorStreamRs.loop_limit = loop_limit
    TensorStreamRs.memory_limit = nil
  end

  # In seconds. Only a hang takes this long.
  def deadline = 120

  def initialize_variables
    session.run(ts.global_variables_initializer)
  end

  def wait_until
    Timeout.timeout(deadline) { sleep 0.002 until yield }
  end

  # Calls the block with each thread's index, and returns the threads' values.
  def in_threads(count, &block)
    threads = Array.new(count) { |index| Thread.new(index, &block) }
    threads.map do |thread|
      raise "a thread hangs" unless thread.join(deadline)

      thread.value
    end
  end

  # The block's value in a forked process. An exception or a panic there raises here.
  def in_child
    reader, writer = IO.pipe
    child = fork do
      value = yield
      Panics.raise_if_any
      Marshal.dump(value, writer)
    rescue Exception => error # standard:disable Lint/RescueException
      Marshal.dump(RuntimeError.new(error.full_message), writer)
    ensure
      exit!(0)
    end
    writer.close
    outcome = Timeout.timeout(deadline) { Marshal.load(reader) }
    raise outcome if outcome.is_a?(Exception)

    outcome
  ensure
    reader.close
    Process.kill(:KILL, child)
    Process.wait(child)
  end

  # A loop that goes on until it is interrupted, or until the variable `stop_flag` is set to 1.
  # Each iteration runs the op that the block builds. The result is the number of iterations.
  def endless_loop(stop_flag = nil)
    TensorStreamRs.loop_limit = 2**62
    condition = lambda do |iterations|
      # Adding 0 reads the variable afresh in each iteration.
      stop_flag ? ts.equal(stop_flag.assign_add(0), 0) : ts.greater(iterations, -1.0)
    end
    body = lambda do |iterations|
      next iterations + 1.0 unless block_given?

      ts.control_dependencies([yield]) { ts.identity(iterations) + 1.0 }
    end
    Array(ts.while_loop(condition, body, [ts.constant(0.0, dtype: :float64)])).first
  end
end
