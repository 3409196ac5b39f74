# frozen_string_literal: true

require_relative "contender"

module Bench
  # Another checkout's evaluator, running this checkout's workloads.
  class Baseline < Contender
    def initialize(checkout, threads)
      super("rust", threads)
      @library = File.expand_path("lib", checkout)
      return if File.exist?(File.join(@library, "tensor_stream_rs.rb"))

      raise Error, "BENCH_BASELINE must be a checkout of tensor_stream_rs, not #{checkout.inspect}."
    end

    def name = "the baseline"

    private

    def new_worker = Worker.ruby(@threads, library: @library)
  end
end
