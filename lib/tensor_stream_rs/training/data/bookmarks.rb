# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Where a trainer's fits with `steps_per_epoch:` ended in their data, so that later ones go on from there.
    class Bookmarks
      # A trainer may be given new data without end.
      MOST_KEPT = 1024

      def initialize
        @positions = {}
      end

      # @param key [String] the data's `bookmark_key`
      # @return [Position, nil]
      def [](key) = @positions[key]

      def []=(key, position)
        @positions.delete(key)
        @positions[key] = position
        @positions.shift if @positions.size > MOST_KEPT
      end
    end
  end
end
