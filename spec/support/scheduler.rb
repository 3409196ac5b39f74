# frozen_string_literal: true

# A minimal Fiber scheduler: it has timers, and polls for whatever else a fiber waits for.
class Scheduler
  def initialize
    @timers = {}
  end

  def fiber(&) = Fiber.new(&).tap(&:resume)

  def kernel_sleep(seconds)
    fiber = Fiber.current
    after(seconds, -> { fiber.resume }) { Fiber.yield }
  end

  def block(_blocker, _seconds = nil) = kernel_sleep(0.001)

  def unblock(_blocker, _fiber) = nil

  def io_wait(_io, events, _seconds)
    kernel_sleep(0.001)
    events
  end

  def fiber_interrupt(fiber, error) = fiber.raise(error)

  def timeout_after(seconds, error, message)
    fiber = Fiber.current
    after(seconds, -> { fiber.raise(error, message) }) { yield seconds }
  end

  def close
    until @timers.empty?
      action, due = @timers.min_by(&:last)
      sleep([due - now, 0].max)
      @timers.delete(action)
      action.call
    end
  end

  private

  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

  # Calls `action` in so many seconds, unless the block has returned by then.
  def after(seconds, action)
    @timers[action] = now + seconds
    yield
  ensure
    @timers.delete(action)
  end
end
