# frozen_string_literal: true

require "json"
require_relative "memory"
require_relative "row"
require_relative "stopwatch"

module Bench
  # Runs one row for a {Worker}.
  class RubyWorker
    include Stopwatch

    # The Ruby evaluator takes and gives nested Arrays.
    class ArraySession
      def initialize
        @session = TensorStream.session(:ruby_evaluator)
        @feeds = {}.compare_by_identity
      end

      def run(*fetches, feed_dict: {}, as: nil)
        @session.run(*fetches, feed_dict: @feeds[feed_dict] ||= feed_dict.transform_values(&:to_a))
      end
    end

    # The gem is already required. It compiles its importer during the first load, and that counts, as users pay it.
    def load_library(**) = TensorStreamRs.name

    attr_reader :build_time

    def prepare(inputs:, implementation:, **row)
      TensorStreamRs.numerics = :ruby if implementation == "ruby"
      session = (implementation == "ruby") ? ArraySession.new : TensorStream.session(:rust_evaluator)
      workload = instantiate(**row)
      tensors = TensorStreamRs.load_tensors(inputs)
      @build_time = elapsed { @step = workload.build(session, tensors) }
      @timed = 0
      true
    end

    def save(step:, path:)
      result = nil
      elapsed { result = @step.call(step) }.tap do
        (result.is_a?(Tensor) ? result : Tensor.new(result, dtype: :float64)).save(path)
      end
    end

    # The count runs on from round to round, so that rounds of a single step also cycle through the batches.
    def time(steps:)
      first = @timed
      @timed += steps
      elapsed { first.upto(@timed - 1, &@step) }
    end

    # @return [Array<Array(Integer, Float)>] each id that a decoder's step yields, with the seconds until then
    def stream(step:)
      start = now
      tokens = []
      @step.call(step) { |id| tokens << [id, now - start] }
      tokens
    end

    def resident_memory = Memory.resident

    def measure(folder:, **row)
      require_relative "rows"
      Dir.chdir(folder) { instantiate(**row).measure }
    end

    private

    def instantiate(file:, name:, sizes:)
      require file
      Row::DEFINITIONS.fetch(name).instantiate(sizes)
    end
  end
end

answers = $stdout.dup
answers.sync = true
$stdout.reopen($stderr)
worker = Bench::RubyWorker.new
$stdin.each_line do |line|
  request = JSON.parse(line, symbolize_names: true)
  answers.puts(JSON.generate([worker.public_send(request.delete(:command), **request)]))
end
