# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # The order of a value's axes, where it is a pending transpose of another, the *stored* value.
    class Layout
      # @return [Array<Integer>] the stored axis that each of the value's axes is
      attr_reader :order

      # Whether the axes are 0, 1, 2 and so on.
      def self.ascending?(axes)
        expected = -1
        axes.all? { |axis| axis == (expected += 1) }
      end

      def initialize(order)
        @order = order
      end

      # The layout of a value that is stored as it is, whatever its rank.
      PLAIN = new([])

      def stored_axis(axis)
        return axis if equal?(PLAIN)

        order[axis] or raise FormatError, "axis #{axis} is outside rank #{order.size}"
      end

      # The value's axes, in the order in which they are stored.
      def inverse
        @inverse ||= order.each_index.sort_by { |axis| order.fetch(axis) }
      end

      # Whether `value` can broadcast against a value of this layout.
      def fits?(value)
        !value.dims.nil? && value.rank <= order.size
      end

      # Any value that {#fits?}, with its axes in the stored order.
      def to_stored(value)
        return value.stored if value.is_a?(Transposed) && value.layout.equal?(self)

        value.rank.zero? ? value : value.with_rank(order.size).transpose(inverse)
      end

      # A list with an item for each of the value's axes, in the stored order.
      def arrange(items)
        equal?(PLAIN) ? items : inverse.map { |axis| items.fetch(axis) }
      end
    end
  end
end
