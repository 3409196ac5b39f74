# frozen_string_literal: true

require "fileutils"
require_relative "avx2"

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
      @peak_rates = {}
      @read_rates = {}
    end

    # @param work [ModelFile::Work]
    # @return [Limit, nil] the longer of reading the weights and computing, or nil if they cannot be measured here
    def of(work)
      limits = [reading(work.bytes), computing(work.operations, work.arithmetic)]
      limits.max_by(&:seconds) if limits.all?
    end

    # A busy machine can only lower a rate, so the peak is measured at every call, and the best so far counts.
    # @param arithmetic [String] a key of UNITS
    # @return [Limit, nil]
    def computing(operations, arithmetic)
      rate = @peak_rates[arithmetic] = [@peak_rates[arithmetic], measure(arithmetic)].compact.max
      Limit.new(operations / rate, rate, UNITS.fetch(arithmetic)) if rate
    end

    private

    def reading(bytes)
      rate = @read_rates[bytes] ||= measure("read", bytes.to_s)
      Limit.new(bytes / rate, rate, "GB/s") if rate
    end

    def measure(*arguments)
      Float(IO.popen([PROGRAM, @threads.to_s, *arguments], &:read), exception: false)&.nonzero? if compiled?
    end

    # Compiled for each run of the benchmark, as the checkout may have moved to another processor.
    def compiled?
      return @compiled if defined?(@compiled)

      FileUtils.mkdir_p(File.dirname(PROGRAM))
      @compiled = system(ENV.fetch("CC", "cc"), "-O2", Avx2.architecture, "-pthread", SOURCE, "-o", PROGRAM)
    end
  end
end
