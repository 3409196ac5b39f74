# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # The arithmetic and the changes of shape that a {Value} offers.
    module Expressions
      include Building

      FAR = 2**62

      def +(other) = map(:add, self, other)

      def -(other) = map(:sub, self, other)

      def *(other) = map(:mul, self, other)

      # Integers round down.
      def /(other) = map(:div, self, other)

      def %(other) = map(:mod, self, other)

      def -@ = map(:negate, self)

      def <(other) = map(:less, self, other)

      def <=(other) = map(:less_equal, self, other)

      def >(other) = map(:greater, self, other)

      def >=(other) = map(:greater_equal, self, other)

      def &(other) = map(:logical_and, self, other)

      def inverse = map(:div, 1, self)

      def complement = map(:sub, 1, self)

      def clamp(low, high) = map(:min, map(:max, self, low), high)

      def cast(type) = (type == dtype) ? self : map(:cast, self, data_type: type)

      # For a formula with fractions in it. Integers are computed in float64, and the result is truncated to their type.
      def in_floats = yield(cast(float? ? dtype : :float64)).cast(dtype)

      # Rounded to float32's 24 bits, by Veltkamp's splitting. A cast would not round under `:ruby` numerics, which hold
      # every float as a double, and a length or an index that comes from a float depends on that rounding.
      def rounded_to_float32
        double = cast(:float64)
        scaled = double * (2.0**29 + 1)
        (scaled - (scaled - double)).cast(:float32)
      end

      def with_checked_rank(rank) = op(:ensure_shape, self, [-1] * rank)

      def reshape(shape) = op(:reshape, self, shape)

      def scalar = (dims == []) ? self : items&.first&.then { |item| item if dims == [1] } || reshape([])

      def unsqueeze(axes) = (dims == [] && [[0], [-1]].include?(axes)) ? Value.vector([self], dtype) : op(:expand_dims, self, axes)

      def squeeze(axes) = (dims == [1] && [[0], [-1]].include?(axes)) ? scalar : op(:squeeze, self, axis: axes)

      # With axes of length 1 in front, as broadcasting would add.
      def with_rank(wanted) = (rank >= wanted) ? self : op(:expand_dims, self, Array.new(wanted - rank) { |axis| axis })

      # A vector, laid along `axis` of `like`.
      def along(axis, like) = reshape([-1, *[1] * (like.rank - 1 - like.axis(axis))])

      def expand(shape) = op(:broadcast_to, self, shape, mutual: true)

      def move_axis(from, to) = transpose(Array.new(rank) { |at| at }.tap { |order| order.insert(axis(to), order.delete_at(axis(from))) })

      def slice(axis, first, limit = FAR, step = 1)
        aligned(self) { |(stored), place| op(:strided_slice, stored, [first], [limit], [step], axis: [place.call(axis)]) }
      end

      # The entries at a vector of positions along an axis.
      def take(axis, positions) = aligned(self) { |(stored), place| op(:gather, stored, positions, axis: place.call(axis)) }

      # Positions that count from the end, counted from the start.
      def wrapped(length)
        return self if constant && (self < 0).reduce(:reduce_any).known == false

        positions = cast(:int64)
        where(positions < 0, positions + length, positions)
      end

      # @param axes [Array<Integer>, Value, nil] nil for all
      def reduce(name, axes = nil, keepdims: false)
        return op(name, self, axes, keepdims:) unless order && axes.is_a?(Array) && !axes.empty?

        kept = aligned(self) { |(stored), place| op(name, stored, axes.map(&place), keepdims: true) }
        keepdims ? kept : kept.squeeze(axes)
      end
    end
  end
end
