# frozen_string_literal: true

require_relative "selection"
require_relative "settings"
require_relative "stopwatch"
require_relative "units"

module Bench
  # Runs our side of the chosen workloads in this process, and prints the time of a step and of each kernel.
  class Profiler
    include Settings
    include Stopwatch
    include Units

    WARM_UP = 2

    def initialize(arguments)
      @workloads = arguments.empty? ? [] : Selection.rows(arguments).grep(Workload)
      raise Error, "Name a workload, as in: ruby bench/profile.rb resnet20:batch=32" if @workloads.empty?

      @steps = setting("BENCH_STEPS", 5)
      @threads = setting("BENCH_THREADS", 2)
    end

    def run
      TensorStreamRs.numerics = :tensorflow
      TensorStreamRs.threads = @threads
      @workloads.each { |workload| report(workload) }
    end

    private

    # Profiling costs a little, so the steps are timed without it.
    def report(workload)
      TensorStream.reset_default_graph
      step = workload.build(TensorStream.session(:rust_evaluator), workload.inputs)
      WARM_UP.times(&step)
      times = Array.new(@steps) { |number| elapsed { step.call(WARM_UP + number) } }
      puts summary(workload, times.sort), "", "Kernels, over #{@steps} steps:"
      puts TensorStreamRs.profile { @steps.times { |number| step.call(WARM_UP + @steps + number) } }, ""
    end

    def summary(workload, times)
      best, median = times.values_at(0, times.size / 2).map { |time| digits(time * 1e3) }
      rate = ", #{digits(workload.flops / times.first / 1e9)} GFLOP/s" if workload.flops
      "#{workload.title}: #{best} ms per step at best (median #{median})#{rate}"
    end
  end
end
