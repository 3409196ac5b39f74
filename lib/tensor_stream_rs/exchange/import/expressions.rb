# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # The arithmetic and the changes of shape that a {Value} offers.
    module Expressions
      # @type instance: Value

      include Building

      # A bound of a slice that lies past the end of any axis.
      BEYOND_END = 1 << 62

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

      def reciprocal = map(:div, 1, self)

      def one_minus = map(:sub, 1, self)

      def clamp(low, high) = map(:min, map(:max, self, low), high)

      def cast(type)
        (type == dtype) ? self : map(:cast, self, data_type: type)
      end

      # A cast that the model asks for. Unlike {#cast}, it keeps what is known of a shape's lengths.
      def convert(type)
        return self if type == dtype
        return spelled_or_parsed(type) if [dtype, type].include?(:string)
        return cast(type) if constant || items.nil?

        Value.vector(list.map { |item| item.cast(type) }, type)
      end

      # For a formula with fractions in it. Integers are computed in float64, and the result is truncated to their type.
      def in_floats
        real = float? ? self : cast(:float64)
        yield(real).cast(dtype)
      end

      # Rounded to float32's 24 bits, by Veltkamp's splitting. A cast would not round under `:ruby` numerics, which hold
      # every float as a double, and a length or an index that comes from a float depends on that rounding.
      def rounded_to_float32
        double = cast(:float64)
        scaled = double * (2.0**29 + 1)
        (scaled - (scaled - double)).cast(:float32)
      end

      # The same value, with a rank that inference lost. The run checks it.
      def with_checked_rank(rank) = with_checked_shape([-1] * rank)

      # @param lengths [Array<Integer>] with -1 for any
      def with_checked_shape(lengths) = op(:ensure_shape, self, lengths)

      def reshape(shape) = op(:reshape, self, shape)

      # Its only element.
      def scalar
        return self if dims == []
        return list.fetch(0) if dims == [1] && items

        reshape([])
      end

      def unsqueeze(axes)
        return Value.vector([self], dtype) if dims == [] && (axes in [0 | -1])

        op(:expand_dims, self, axes)
      end

      def squeeze(axes)
        return scalar if dims == [1] && (axes in [0 | -1])

        op(:squeeze, self, axis: axes)
      end

      # With axes of length 1 in front, as broadcasting would add.
      def with_rank(wanted)
        return self if rank >= wanted

        op(:expand_dims, self, (0...wanted - rank).to_a)
      end

      # A vector, reshaped so that it broadcasts along `axis` of `other`.
      def along(axis, other)
        later_axes = other.rank - 1 - other.axis(axis)
        return self if later_axes.zero? && dims&.size == 1

        reshape([-1, *[1] * later_axes])
      end

      # Broadcasts it against `shape`, either of which may grow.
      def expand(shape) = op(:broadcast_to, self, shape, mutual: true)

      def move_axis(from, to)
        order = (0...rank).to_a
        order.delete(axis(from))
        order.insert(axis(to), axis(from))
        transpose(order)
      end

      def slice(axis, start, limit = BEYOND_END, step = 1)
        beneath_transpose do |stored, layout|
          op(:strided_slice, stored, [start], [limit], [step], axis: [layout.stored_axis(axis)])
        end
      end

      # The entries at a vector of positions along an axis.
      def take(axis, positions)
        beneath_transpose { |stored, layout| op(:gather, stored, positions, axis: layout.stored_axis(axis)) }
      end

      # The entry at one position along the first axis.
      def row(position) = op(:index, self, position)

      # Positions in an axis of `length`, where the negative ones, which count from its end, are made positive.
      def from_start(length)
        return self if constant && (self < 0).reduce(:reduce_any).known == false

        positions = cast(:int64)
        where(positions < 0, positions + length, positions)
      end

      # @param name [Symbol] one of the engine's reductions
      # @param axes [Array<Integer>, Value, nil] nil for all
      def reduce(name, axes = nil, keepdims: false)
        return op(name, self, axes, keepdims:) unless layout && axes.is_a?(Array) && !axes.empty?

        kept = beneath_transpose do |stored, stored_layout|
          op(name, stored, axes.map { |axis| stored_layout.stored_axis(axis) }, keepdims: true)
        end
        keepdims ? kept : kept.squeeze(axes)
      end

      # {Building#sink_transpose} for this value alone.
      def beneath_transpose
        sink_transpose([self]) { |stored, layout| yield stored.fetch(0), layout }
      end

      private

      # Runtimes agree on how to read numbers and to write integers, but not on floats or booleans.
      def spelled_or_parsed(type)
        is_agreed = (type == :string) ? Inference::Types.integer?(dtype) : type != :boolean
        is_agreed ? cast(type) : raise(Unsupported, "#{dtype} to #{type}")
      end
    end
  end
end
