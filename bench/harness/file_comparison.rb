# frozen_string_literal: true

require_relative "comparison"
require_relative "model_file"

module Bench
  # Compares contenders on a {ModelFile}. Every round has new processes, so it times loading too, and no contender has
  # seen a decoder's lengths before.
  class FileComparison < Comparison
    # How often the contenders of one round take turns at a step that can be repeated.
    TURNS = 3

    # `best` holds the least value so far for the key of each {ModelFile::Figure}.
    Entry = Struct.new(:contender, :worker, :steps, :memory_at_start, :best) do
      def record(key, value)
        best[key] = [best[key], value].compact.min
      end
    end

    # @return [Array<Entry>] ours first
    def run
      TensorStreamRs.save_tensors(inputs, @workload.inputs)
      @rounds.times { round }
      @entries
    end

    private

    def new_entry(contender) = Entry.new(contender).tap { |entry| entry.best = {} }

    def round
      answers = @entries.map { |entry| load_and_answer(entry) }
      if @workload.options[:decoder]
        answers = @entries.map { |entry| time_tokens(entry) }
      else
        time_turns
      end
      check_answers(answers)
      @entries.each { |entry| record_memory(entry) }
      @entries.each { |entry| load_again(entry) }
    ensure
      @entries.each { |entry| entry.worker&.close }
    end

    def load_and_answer(entry)
      entry.worker = entry.contender.start(@workload, inputs) do |worker|
        worker.ask(:load_library, implementation: entry.contender.implementation)
        entry.memory_at_start = worker.resident_memory
      end
      path = File.join(@folder, "result.npy")
      loading = entry.worker.ask(:build_time)
      answering = entry.worker.ask(:save, step: 0, path:)
      entry.record(:load, loading)
      entry.record(:first_answer, loading + answering)
      Tensor.load(path)
    end

    def load_again(entry)
      entry.contender.prepare(entry.worker, @workload, inputs)
      entry.record(:later_load, entry.worker.ask(:build_time))
    end

    # The first token's time is the prompt's.
    def time_tokens(entry)
      ids, times = entry.worker.ask(:stream, step: 1).transpose
      entry.record(:prompt, times.first)
      entry.record(:token, (times.last - times.first) / (times.size - 1))
      Tensor.new(ids)
    end

    def time_turns
      @entries.each { |entry| warm_up(entry) }
      TURNS.times do
        @entries.each { |entry| entry.record(:step, entry.worker.ask(:time, steps: entry.steps) / entry.steps) }
      end
    end

    def check_answers(answers)
      @ours = answers.first(1)
      @entries.zip(answers).drop(1).each { |entry, theirs| compare(entry.contender, theirs, answers.first) }
    end

    def record_memory(entry)
      entry.record(:memory, entry.worker.peak_memory - entry.memory_at_start) if entry.memory_at_start
    end
  end
end
