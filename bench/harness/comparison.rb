# frozen_string_literal: true

require_relative "contender"
require_relative "stopwatch"

module Bench
  # Runs one workload on each contender: checks that they agree, then times them in alternating rounds.
  class Comparison
    include Stopwatch

    # A round of one contender lasts at least this many seconds.
    ROUND = 0.1

    # A contender whose step takes longer than this is timed once, when it is checked.
    SLOW = 2.0

    Entry = Struct.new(:contender, :worker, :steps, :seconds, :memory)

    # @param contenders [Array<Contender>] ours first
    def initialize(workload, contenders, folder:, rounds:)
      @workload = workload
      @entries = contenders.select { |contender| contender.runs?(workload) }.map { |contender| new_entry(contender) }
      @folder = folder
      @rounds = rounds
    end

    # @return [Array<Entry>] ours first
    def run
      TensorStreamRs.save_tensors(inputs, @workload.inputs)
      @entries.each { |entry| check(entry) }
      @workload.options[:cold] ? time_starts : time_steps
      @entries
    ensure
      @entries.each { |entry| entry.worker&.close }
    end

    private

    def new_entry(contender) = Entry.new(contender)

    def inputs = File.join(@folder, "inputs.npz")

    def check(entry)
      entry.worker = entry.contender.start(@workload, inputs)
      # The Ruby evaluator's optimizers have formulas of their own, so only its first result can agree.
      ruby_evaluator = entry.contender.implementation == "ruby"
      steps = ruby_evaluator ? @workload.checked_steps.first(1) : @workload.checked_steps
      results = steps.map do |step|
        path = File.join(@folder, "result.npy")
        seconds = entry.worker.ask(:save, step:, path:)
        entry.seconds = seconds if ruby_evaluator && seconds > SLOW
        Tensor.load(path)
      end
      @ours ||= results
      results.zip(@ours) { |theirs, ours| compare(entry.contender, theirs, ours) unless theirs.equal?(ours) }
    end

    def compare(contender, theirs, ours)
      raise Error, "#{contender.name} gives shape #{theirs.shape}, and we give #{ours.shape}" if theirs.shape != ours.shape

      exact = !ours.dtype.start_with?("float")
      theirs, ours = [theirs, ours].map { |result| result.reshape([result.size]).to_a }
      allowed = exact ? 0 : @workload.tolerance * largest
      place = ours.each_index.find { |index| !(0..allowed).cover?((ours[index] - theirs[index]).abs) }
      raise Error, "#{contender.name} gives #{theirs[place]} at #{place}, and we give #{ours[place]}" if place
    end

    # Of all the checked steps: a loss that falls quickly keeps the rounding errors of its larger past.
    def largest = @largest ||= @ours.flat_map { |result| result.reshape([result.size]).to_a }.map(&:abs).select(&:finite?).push(0).max

    def time_steps
      quick = @entries.reject(&:seconds).each { |entry| warm_up(entry) }
      alternate(quick) { |entry| entry.worker.ask(:time, steps: entry.steps) / entry.steps }
      @entries.each { |entry| entry.memory = entry.worker.peak_memory }
    end

    def warm_up(entry)
      entry.steps = 1
      entry.steps *= 2 while entry.worker.ask(:time, steps: entry.steps) < ROUND
    end

    def time_starts
      alternate(@entries) do |entry|
        entry.worker.close
        elapsed do
          entry.worker = entry.contender.start(@workload, inputs)
          entry.worker.ask(:time, steps: 1)
        end.tap { entry.memory = entry.worker.peak_memory }
      end
    end

    def alternate(entries, &time)
      times = Array.new(@rounds) { entries.map(&time) }
      entries.zip(times.transpose) { |entry, own| entry.seconds = own.min }
    end
  end
end
