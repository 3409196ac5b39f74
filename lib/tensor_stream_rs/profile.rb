# frozen_string_literal: true

require "json"

module TensorStreamRs
  # Times each kernel of the runs that this thread makes in the block.
  # @param trace [String, nil] where to write a trace that Perfetto opens
  # @return [Profile]
  def self.profile(trace: nil)
    raise TensorStream::ValueError, "profile needs a block" unless block_given?

    Profile.new.tap do |profile|
      profile.recording { yield }
      profile.write_trace(trace) if trace
    end
  end

  # The time that each kernel took.
  class Profile
    # A kernel's totals: its {Step}, how often it ran, and for how many seconds in all.
    Row = Struct.new(:step, :calls, :seconds)

    MOST_EVENTS = 1_000_000
    private_constant :MOST_EVENTS

    # @api private
    def self.current = Thread.current.thread_variable_get(:tensor_stream_rs_profile)

    # @api private
    def initialize
      @rows = {}
      @events = []
      @start = now
    end

    # @return [Array<Row>] the slowest first
    def rows = @rows.values.sort_by { |row| -row.seconds }

    # @return [String] a table of the rows
    def to_s
      total = rows.sum(&:seconds)
      lines = rows.map do |row|
        share = format("%.1f%%", 100 * row.seconds / [total, 1e-9].max)
        times = [share, format("%.3f", row.seconds * 1e3), row.calls, format("%.2f", row.seconds * 1e6 / row.calls)]
        [*times, row.step.kernel, row.step.inputs, row.step.source]
      end
      Table.format([["share", "total ms", "calls", "us each", "kernel", "inputs", "built at"], *lines], right: 4)
    end
    alias_method :inspect, :to_s

    # Writes the first million kernel calls in Chrome's trace format, which https://ui.perfetto.dev opens.
    # @param path [String, Pathname]
    # @return [void]
    def write_trace(path)
      details = rows.map(&:step).to_h { |step| [step, {node: step.node.name, inputs: step.inputs, source: step.source}] }
      events = @events.map do |step, start, lasted|
        {name: step.kernel, ph: "X", pid: Process.pid, tid: 1, ts: start / 1e3, dur: lasted / 1e3, args: details[step]}
      end
      AtomicFile.write(path, JSON.generate({traceEvents: events, displayTimeUnit: "ns"}))
    end

    # @api private
    def recording
      outer = Profile.current
      Thread.current.thread_variable_set(:tensor_stream_rs_profile, self)
      yield
    ensure
      Thread.current.thread_variable_set(:tensor_stream_rs_profile, outer)
    end

    # @api private
    def add_timings(bridge, totals, events)
      began = now - @start - events.map { |_, start, lasted| start + lasted }.max.to_i
      steps = totals.to_h do |position, description, calls, nanoseconds|
        row = @rows[[bridge.object_id, position, description]] ||= Row.new(Step.from_native(bridge, description), 0, 0.0)
        row.calls += calls
        row.seconds += nanoseconds / 1e9
        [position, row.step]
      end
      events.first(MOST_EVENTS - @events.size).each { |position, start, lasted| @events << [steps.fetch(position), began + start, lasted] }
    end

    private

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
  end
end
