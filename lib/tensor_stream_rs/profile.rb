# frozen_string_literal: true

require "json"

module TensorStreamRs
  # Times each kernel of the runs that this thread makes in the block.
  # @param trace [String, nil] where to write a trace that Perfetto opens
  # @return [Profile]
  def self.profile(trace: nil)
    raise TensorStream::ValueError, "profile needs a block" unless block_given?

    profile = Profile.new
    profile.recording { yield }
    profile.write_trace(trace) if trace
    profile
  end

  # What {TensorStreamRs.profile} gives: the time that each kernel took.
  class Profile
    # A kernel's totals: its {Step}, how often it ran, and for how many seconds in all. For `shared_seconds` of
    # those, its work was cut into tasks that threads could share, and never into fewer than `fewest_tasks`.
    Row = Struct.new(:step, :calls, :seconds, :shared_seconds, :fewest_tasks)

    # One call of a kernel. Its times are in nanoseconds, and it starts so long after the profile did.
    Event = Struct.new(:step, :start, :duration)
    MOST_EVENTS = 1_000_000
    private_constant :Event, :MOST_EVENTS

    # The profile that this thread is recording, if any.
    # @api private
    def self.current = Thread.current.thread_variable_get(:tensor_stream_rs_profile)

    # @api private
    def initialize
      @rows = {}
      @events = []
      @started_at = now
    end

    # @return [Array<Row>] the slowest first
    def rows = @rows.values.sort_by { |row| -row.seconds }

    # @return [String] a table of the rows
    def to_s
      headings = ["share", "total ms", "calls", "us each", "tasks", "kernel", "inputs", "built at"]
      total_seconds = [rows.sum(&:seconds), 1e-9].max
      lines = rows.map { |row| cells(row, total_seconds) }
      Table.format([headings, *lines], right: 5)
    end
    alias_method :inspect, :to_s

    # Writes the first million kernel calls in Chrome's trace format, which https://ui.perfetto.dev opens.
    # @param path [String, Pathname]
    # @return [void]
    def write_trace(path)
      details = rows.map(&:step).to_h do |step|
        [step, {node: step.node.name, inputs: step.inputs, source: step.source}]
      end
      events = @events.map { |event| trace_event(event, details[event.step]) }
      AtomicFile.write(path, JSON.generate({traceEvents: events, displayTimeUnit: "ns"}))
    end

    # Makes this the thread's current profile while the block runs.
    # @api private
    def recording
      outer = Profile.current
      Thread.current.thread_variable_set(:tensor_stream_rs_profile, self)
      yield
    ensure
      Thread.current.thread_variable_set(:tensor_stream_rs_profile, outer)
    end

    # Takes the timings of a run that has just ended. The engine names each step by its position in the plan.
    # @api private
    def add_timings(bridge, totals, events)
      run_duration = events.map { |_position, start, duration| start + duration }.max.to_i
      run_start = now - @started_at - run_duration

      steps = {}
      totals.each do |position, description, calls, nanoseconds, shared_nanoseconds, fewest_tasks|
        row = row_for(bridge, position, description)
        row.calls += calls
        row.seconds += nanoseconds / 1e9
        row.shared_seconds += shared_nanoseconds / 1e9
        row.fewest_tasks = [row.fewest_tasks, fewest_tasks].compact.min
        steps[position] = row.step
      end

      events.first(MOST_EVENTS - @events.size).each do |position, start, duration|
        @events << Event.new(steps.fetch(position), run_start + start, duration)
      end
    end

    private

    def row_for(bridge, position, description)
      key = [bridge.object_id, position, description]
      @rows[key] ||= Row.new(Step.from_native(bridge, description), 0, 0.0, 0.0, nil)
    end

    def cells(row, total_seconds)
      share = format("%.1f%%", 100 * row.seconds / total_seconds)
      total_milliseconds = format("%.3f", row.seconds * 1e3)
      microseconds_each = format("%.2f", row.seconds * 1e6 / row.calls)
      figures = [share, total_milliseconds, row.calls, microseconds_each, row.fewest_tasks || 1]
      [*figures, row.step.kernel, row.step.inputs, row.step.source]
    end

    # A "complete event" of Chrome's format, whose times are in microseconds.
    def trace_event(event, details)
      {
        name: event.step.kernel,
        ph: "X",
        pid: Process.pid,
        tid: 1,
        ts: event.start / 1e3,
        dur: event.duration / 1e3,
        args: details
      }
    end

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
  end
end
