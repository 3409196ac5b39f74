# frozen_string_literal: true

require "timeout"

RSpec.shared_context "with hazards" do
  let(:ts) { TensorStream }
  let(:session) { ts.session }

  around do |example|
    before = %i[threads loop_limit].to_h { |setting| [setting, TensorStreamRs.public_send(setting)] }
    TensorStreamRs.threads = 3
    example.run
  ensure
    before.each { |setting, value| TensorStreamRs.public_send(:"#{setting}=", value) }
    TensorStreamRs.memory_limit = nil
  end

  # Only a hang takes this long.
  def deadline = 120

  def start = session.run(ts.global_variables_initializer)

  def wait_until
    Timeout.timeout(deadline) { sleep 0.002 until yield }
  end

  def in_threads(count, &block)
    threads = Array.new(count) { |index| Thread.new(index, &block) }
    threads.map { |thread| (thread.join(deadline) || raise("a thread hangs")).value }
  end

  # The block's value in a forked process.
  def in_child
    reader, writer = IO.pipe
    child = fork do
      Marshal.dump(yield, writer)
    rescue Exception => error # standard:disable Lint/RescueException
      Marshal.dump(RuntimeError.new(error.full_message), writer)
    ensure
      exit!(0)
    end
    writer.close
    Timeout.timeout(deadline) { Marshal.load(reader) }.tap { |value| raise value if value.is_a?(Exception) }
  ensure
    reader.close
    Process.kill(:KILL, child)
    Process.wait(child)
  end

  # A loop that builds the block's ops into each iteration, and goes on until it is interrupted or `flag` is set to 1.
  def endless(flag = nil)
    TensorStreamRs.loop_limit = 2**62
    condition = ->(iterations) { flag ? ts.equal(flag.assign_add(0), 0) : ts.greater(iterations, -1.0) }
    body = ->(iterations) { block_given? ? ts.control_dependencies([yield]) { ts.identity(iterations) + 1.0 } : iterations + 1.0 }
    Array(ts.while_loop(condition, body, [ts.constant(0.0, dtype: :float64)])).first
  end
end
