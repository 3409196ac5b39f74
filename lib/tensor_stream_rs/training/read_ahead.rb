# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Enumerates in a thread of its own, so that the next batches are made while a step runs.
    module ReadAhead
      DEPTH = 2

      # @return [Integer] how many items there were
      def self.each(items)
        queue, count = SizedQueue.new(DEPTH), 0
        reader = Thread.new do
          Thread.current.report_on_exception = false
          items.each { |item| queue << item }
        ensure
          queue.close
        end
        while (item = queue.pop)
          count += 1
          yield item
        end
        reader.join
        count
      ensure
        reader&.kill
      end
    end
  end
end
