# frozen_string_literal: true

RSpec.describe "a run under a Fiber scheduler" do
  include Graphs

  include_context "with hazards"

  # Runs the jobs as fibers of one thread. Returns each one's value, or the error that it raised.
  def outcomes_in_fibers(*jobs)
    outcomes = Array.new(jobs.size)
    in_threads(1) do
      Fiber.set_scheduler(Scheduler.new)
      jobs.each_with_index do |job, index|
        Fiber.schedule { outcomes[index] = outcome_of(&job) }
      end
      # This waits for the fibers.
      Fiber.set_scheduler(nil)
    end
    outcomes
  end

  def outcome_of
    yield
  rescue Timeout::Error, TensorStreamRs::LimitError => error
    error
  end

  def run_briefly(fetch)
    Timeout.timeout(0.05) { session.run(fetch) }
  end

  it "is stopped by Timeout, and the session still works" do
    looping = endless_loop
    sum = c(1) + 2
    stopped = nil
    job = lambda do
      stopped = outcome_of { run_briefly(looping) }
      session.run(sum)
    end

    expect(outcomes_in_fibers(job)).to eq([3])
    expect(stopped).to be_a(Timeout::Error)
  end

  it "is stopped by Timeout though it keeps calling Ruby" do
    looping = endless_loop { tf.identity(1.0).breakpoint! {} }

    outcome, = outcomes_in_fibers(-> { run_briefly(looping) })
    expect(outcome).to be_a(Timeout::Error)
  end

  it "lets other fibers go on, and use its session" do
    stop_flag = tf.variable(0)
    looping = endless_loop(stop_flag)
    stop = stop_flag.assign(1)
    initialize_variables
    stopper = lambda do
      3.times { sleep 0.01 }
      session.run(stop)
    end

    iterations, flag = outcomes_in_fibers(-> { session.run(looping) }, stopper)
    expect(iterations).to be_a(Float)
    expect(flag).to eq(1)
  end

  it "raises its error in its own fiber" do
    looping = endless_loop
    TensorStreamRs.loop_limit = 2_000_000
    job = -> { session.run(looping) }

    expect(outcomes_in_fibers(job, job)).to all(be_an_instance_of(TensorStreamRs::LimitError))
  end
end
