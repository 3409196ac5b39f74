# frozen_string_literal: true

require "fileutils"

module Bench
  # The least time that this machine could take for some work, from the rates that limits.c measures.
  class Limits
    SOURCE = File.join(__dir__, "limits.c")
    PROGRAM = File.expand_path("../../tmp/bench_limits", __dir__)
    UNITS = {"float32" => "GFLOP/s", "int8" => "GOP/s", "int4" => "GOP/s"}.freeze

    # `rate` is in bytes or operations a second.
    Limit = Struct.new(:seconds, :rate, :unit)

    def initialize(threads)
      @threads = threads
      @rates = {}
    end

    # @param work [ModelFile::Work]
    # @return [Limit, nil] the longer of reading the weights and computing, or nil if they cannot be measured here
    def of(work)
      return unless compiled?

      reading = limit(work.bytes, "GB/s", "read", work.bytes.to_s)
      computing = limit(work.operations, UNITS.fetch(work.arithmetic), work.arithmetic)
      [reading, computing].max_by(&:seconds) if reading && computing
    end

    private

    def limit(amount, unit, *arguments)
      @rates[arguments] ||= Float(IO.popen([PROGRAM, @threads.to_s, *arguments], &:read), exception: false)
      rate = @rates[arguments]
      Limit.new(amount / rate, rate, unit) if rate
    end

    # Compiled for each run of the benchmark, as the checkout may have moved to another processor.
    def compiled?
      return @compiled if defined?(@compiled)

      FileUtils.mkdir_p(File.dirname(PROGRAM))
      @compiled = system(ENV.fetch("CC", "cc"), "-O2", "-march=native", "-pthread", SOURCE, "-o", PROGRAM)
    end
  end
end
