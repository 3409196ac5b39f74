# frozen_string_literal: true

module TensorStreamRs
  module Training
    # One pass through an Enumerable, read item by item. It stays in the caller's thread, since the Enumerable may use
    # an Enumerator's `next`, or a database connection. Unlike an Enumerator it can be closed, which runs the source's
    # `ensure`.
    class Pass
      NO_BATCHES = "the Enumerable gave no batches; it must give them again for each pass through the data"

      # How many items have been taken.
      attr_reader :taken

      def initialize(items)
        @taken = 0
        # The item that has been read but not taken. It is kept in an Array, since an item may be nil.
        @waiting = []
        @started = false
        @fiber = Fiber.new(blocking: true) do
          items.each_entry { |item| break if Fiber.yield([item]) == :close }
          []
        end
      end

      def finished?
        if @waiting.empty? && @fiber.alive?
          @started = true
          @waiting = @fiber.resume
        end
        Training.refuse(NO_BATCHES) if @waiting.empty? && taken.zero?
        @waiting.empty?
      end

      def peek = finished? ? nil : @waiting.first

      # Call it only if the pass is not finished.
      def take_next
        item = peek
        @waiting = []
        @taken += 1
        item
      end

      def close
        @fiber.resume(:close) if @started && @fiber.alive?
      end
    end
  end
end
