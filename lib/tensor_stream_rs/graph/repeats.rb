# frozen_string_literal: true

module TensorStreamRs
  # Fills out a constant that lists fewer items than its shape holds. As in TensorFlow, the last item is repeated:
  # `constant([1, 2], shape: [4])` is `[1, 2, 2, 2]`.
  # @api private
  module Repeats
    # With more repeats than this, a constant is a {Tensor} and not nested Arrays.
    MOST_NESTED = 1 << 16
    # These bound the repeats in a graph file, so that a small file cannot ask for gigabytes.
    MOST_IN_A_FILE = 1 << 20
    MORE_FOR_EACH_ITEM = 1000

    class << self
      # Whether filling `shape` from so many items would take too many repeats for nested Arrays.
      def many?(item_count, shape)
        item_count.positive? && element_count(shape) - item_count > MOST_NESTED
      end

      # @return [Array, nil] nested Arrays of that shape; nil if there are no items, or too many
      def nested(items, shape)
        count = element_count(shape)
        return unless items.size.between?(1, count)

        rows = items.fill(items.last, items.size...count)
        shape.reverse_each { |length| rows = rows.each_slice(length).to_a }
        rows.first
      end

      # @param items [Tensor] a vector
      # @return [Tensor] of that shape. A single item is only broadcast, so it takes no memory until a run needs it.
      def tensor(items, shape)
        return items.reshape([]).broadcast_to(shape) if items.size == 1

        last_item = items[-1..]
        filled = last_item.broadcast_to([element_count(shape)]).dup
        (items.size - 1).times { |position| filled[position] = items[position] }
        filled.reshape(shape)
      end

      # Refuses a constant in a graph file that has too many repeats.
      def check_file(item_count, shape)
        return if item_count == 1

        repeats = element_count(shape) - item_count
        return if repeats <= MOST_IN_A_FILE + MORE_FOR_EACH_ITEM * item_count

        raise LimitError, "a constant of shape #{shape} lists only #{item_count} items"
      end

      private

      def element_count(shape) = shape.reduce(1, :*)
    end
  end
end
