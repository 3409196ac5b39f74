# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Checksums of the factors that a `schedule:` lambda has given in a run. Lambdas cannot be compared, so a resumed
    # fit asks its own for the same steps, and compares the answers.
    class ScheduleLog
      # Consecutive steps, for which the lambda was told the same `total_steps`. That changes with `epochs:`.
      Span = Struct.new(:first_step, :steps, :total_steps, :crc, keyword_init: true)

      # @param records [Array<Hash>] as JSON gives {#dump} back
      def initialize(records = [])
        @spans = records.map { |record| Span.new(**record) }
      end

      def dump = @spans.map(&:to_h)

      # @param step [Integer] counted from the start of the run
      def add(step, total_steps, factor)
        if @spans.empty? || @spans.fetch(-1).total_steps != total_steps
          @spans << Span.new(first_step: step, steps: 0, total_steps:, crc: 0)
        end

        span = @spans.fetch(-1)
        span.steps += 1
        span.crc = checksum(factor, span.crc)
      end

      def matches?(schedule)
        @spans.all? do |span|
          steps = span.first_step...(span.first_step + span.steps)
          crc = steps.reduce(0) { |so_far, step| checksum(schedule.factor(step, span.total_steps), so_far) }
          crc == span.crc
        end
      end

      private

      # Rounded to float32, since the last bits of a cosine may differ from one machine to another.
      def checksum(factor, crc) = Zlib.crc32([factor].pack("e"), crc)
    end
  end
end
