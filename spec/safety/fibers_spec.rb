# frozen_string_literal: true

RSpec.describe "Under a Fiber scheduler" do
  include_context "with hazards"

  # The value of each job, run as fibers of one thread.
  def scheduled(*jobs)
    values = []
    in_threads(1) do
      Fiber.set_scheduler(Scheduler.new)
      jobs.each_with_index { |job, index| Fiber.schedule { values[index] = job.call } }
      Fiber.set_scheduler(nil)
    end
    values
  end

  def timed_out(fetch)
    Timeout.timeout(0.05) { session.run(fetch) }
  rescue Timeout::Error
    :stopped
  end

  it "Timeout stops a run, and the session still works" do
    fetch, sum = endless, ts.constant(1) + 2
    expect(scheduled(-> { [timed_out(fetch), session.run(sum)] })).to eq([[:stopped, 3]])
  end

  it "Timeout stops a run that keeps calling Ruby" do
    fetch = endless { ts.identity(1.0).breakpoint! {} }
    expect(scheduled(-> { timed_out(fetch) })).to eq([:stopped])
  end

  it "other fibers go on during a run, and may use its session" do
    flag = ts.variable(0)
    fetch, stop = endless(flag), flag.assign(1)
    start
    stopper = lambda do
      3.times { sleep 0.01 }
      session.run(stop)
    end
    expect(scheduled(-> { session.run(fetch) }, stopper)).to match([be_a(Float), 1])
  end

  it "an error in a long run reaches its own fiber" do
    fetch = endless
    TensorStreamRs.loop_limit = 2_000_000
    job = lambda do
      session.run(fetch)
    rescue TensorStreamRs::LimitError => error
      error.class
    end
    expect(scheduled(job, job)).to all(eq(TensorStreamRs::LimitError))
  end
end
