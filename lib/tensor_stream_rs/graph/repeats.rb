# frozen_string_literal: true

module TensorStreamRs
  # Constants that list fewer items than their shape holds. As in TensorFlow, the last item fills the places left over.
  # @api private
  module Repeats
    # With more repeats than this, a constant is a {Tensor} and not nested Arrays.
    MOST_NESTED = 1 << 16
    # A file that lists several items may repeat the last this often, and a thousand times more for each.
    MOST_IN_A_FILE = 1 << 20

    class << self
      def many?(listed, shape) = listed.positive? && shape.reduce(1, :*) - listed > MOST_NESTED

      # @return [Array, nil] nested Arrays; nil if there are no items, or too many
      def nested(items, shape)
        count = shape.reduce(1, :*)
        return unless items.size.between?(1, count)

        items = items.fill(items.last, items.size...count)
        shape.reverse.reduce(items) { |rows, length| rows.each_slice(length).to_a }.first
      end

      # One item is only broadcast, so it takes no memory until a run needs it.
      # @param items [Tensor] a vector
      def tensor(items, shape)
        return items.reshape([]).broadcast_to(shape) if items.size == 1

        filled = items[-1..].broadcast_to([shape.reduce(1, :*)]).dup
        (items.size - 1).times { |position| filled[position] = items[position] }
        filled.reshape(shape)
      end

      def check_file(listed, shape)
        return if listed == 1 || shape.reduce(1, :*) - listed <= MOST_IN_A_FILE + 1000 * listed

        raise LimitError, "a constant of shape #{shape} lists only #{listed} items"
      end
    end
  end
end
