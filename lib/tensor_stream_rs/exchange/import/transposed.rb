# frozen_string_literal: true

require_relative "value"

module TensorStreamRs
  module Exchange
    # A transpose that is still pending. Its node is built only if something needs it: a later transpose may cancel it,
    # and elementwise ops work on the stored value instead (see {Building#sink_transpose}).
    class Transposed < Value
      # @return [Layout]
      attr_reader :layout

      # @return [Value]
      attr_reader :stored

      # @param stored [Value] the value beneath it, of known rank
      # @param order [Array<Integer>] the stored axis that each of its axes is
      def initialize(stored, order)
        dims = stored.dims&.values_at(*order)
        super(stored.dtype, dims) { new_node(:transpose, [stored.node, Value.from(order).node], {}) } # steep:ignore
        @stored = stored
        @layout = Layout.new(order)
      end

      def size(axis)
        @stored.size(layout.stored_axis(axis(axis)))
      end

      def transpose(permutation)
        check_permutation(permutation)
        @stored.transpose(permutation.map { |axis| layout.stored_axis(axis) })
      end
    end
  end
end
