# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Builds `x[...]` for any mix of indices, ranges, steps, new axes (nil) and an ellipsis.
    #
    # All the ranges become one `strided_slice`. Then each index becomes a `gather`, and each nil an `expand_dims`.
    # @api private
    class Subscript
      # A bound that is past the end of any axis.
      PAST_END = 2**31 - 1

      # A slice of one axis, which excludes `limit`. A nil bound means the axis's end.
      Stride = Struct.new(:start, :limit, :step)

      # An item of the subscript, and the axis of the tensor that it applies to.
      Entry = Struct.new(:item, :axis)

      # @param items [Array] each an Integer or a scalar tensor; a Range, an ArithmeticSequence or a {Stride}; nil;
      #   or :ellipsis
      def self.build(tensor, items, name = nil)
        Composite.build(:strided_slice, name) do |check|
          new(check, check.tensor(tensor)).apply(items)
        end
      end

      def initialize(check, tensor)
        @check = check
        @tensor = tensor
      end

      def apply(items)
        entries = assign_axes(items.map { |item| normalize(item) })
        strides, others = entries.partition { |entry| entry.item.is_a?(Stride) }

        # Work outwards from the ellipsis, so that adding or dropping an axis renumbers none that is still to come.
        others.reverse.reduce(slice(strides)) do |result, entry|
          if entry.item.nil?
            TF.expand_dims(result, entry.axis)
          else
            gather(result, checked_index(entry.item), entry.axis)
          end
        end
      end

      private

      def normalize(item)
        return stride(item) if item in Range | Enumerator::ArithmeticSequence

        Dimension.plain(item)
      end

      def stride(range)
        step = range.is_a?(Range) ? 1 : range.step
        start = range.begin && checked_index(Dimension.plain(range.begin))
        limit = range.end && checked_index(Dimension.plain(range.end))
        @check.refuse("a step must be an Integer, not #{step}") unless step.is_a?(Integer)

        limit = exclusive_limit(limit, step <=> 0) if limit && !range.exclude_end?
        Stride.new(start, limit, step)
      end

      # The limit of a slice that includes `last`. That is the next index, except at the axis's end, where the next
      # would wrap around: `x[2..-1]` is not `x[2...0]`.
      def exclusive_limit(last, direction)
        axis_end = direction.positive? ? -1 : 0
        return (last == axis_end) ? nil : last + direction if last.is_a?(Integer)

        at_end = TF._op(:equal, last, axis_end)
        TF._op(:where, at_end, PAST_END * direction, last + direction)
      end

      # Items before the ellipsis count their axes from the start, and those after it from the end.
      def assign_axes(items)
        rank = @tensor.shape.ndims
        axes_used = items.compact.grep_v(Symbol).size
        @check.refuse("#{axes_used} indices are too many for shape #{@tensor.shape.shape}") if rank && axes_used > rank

        ellipsis = items.index { |item| item.equal?(:ellipsis) } || items.size
        leading = number_axes(items.take(ellipsis), first_axis: 0, direction: 1)
        trailing = number_axes(items.drop(ellipsis + 1).reverse, first_axis: -1, direction: -1)
        leading + trailing
      end

      # A nil uses up no axis of the tensor.
      def number_axes(items, first_axis:, direction:)
        axis = first_axis
        items.map do |item|
          entry = Entry.new(item, axis)
          axis += direction unless item.nil?
          entry
        end
      end

      def slice(entries)
        entries = entries.reject { |entry| whole_axis?(entry.item) }
        return @tensor if entries.empty?

        strides = entries.map(&:item)
        starts = strides.map { |stride| as_int32(stride.start || default_start(stride)) }
        limits = strides.map { |stride| as_int32(stride.limit || default_limit(stride)) }
        steps = strides.map { |stride| as_int32(stride.step) }
        TF._op(:strided_slice, @tensor, starts, limits, steps, axis: entries.map(&:axis))
      end

      # A bound may be a tensor, whose `==` would build a node.
      def whole_axis?(stride)
        from_start = stride.start.nil? || stride.start.eql?(0)
        from_start && stride.limit.nil? && stride.step.eql?(1)
      end

      def default_start(stride) = backward?(stride) ? -1 : 0

      def default_limit(stride) = backward?(stride) ? -PAST_END : PAST_END

      def backward?(stride)
        step = stride.step
        step.is_a?(Integer) && step.negative?
      end

      def as_int32(bound)
        bound.is_a?(Integer) ? bound.clamp(-PAST_END, PAST_END) : TF.cast(bound, :int32)
      end

      # The `gather` op takes no negative index, so add the axis's length to one.
      def gather(tensor, index, axis)
        check_bounds(index, tensor.shape.shape&.at(axis)) if index.is_a?(Integer)
        return TF._op(:gather, tensor, index, axis:) if index.is_a?(Integer) && index >= 0

        wrapped = TF._op(:shape, tensor)[axis] + index
        from_start = index.is_a?(Integer) ? wrapped : TF._op(:where, index < 0, wrapped, index)
        TF._op(:gather, tensor, from_start, axis:)
      end

      def check_bounds(index, length)
        return if length.nil? || index.between?(-length, length - 1)

        @check.refuse("index #{index} is outside an axis of length #{length}")
      end

      def checked_index(item)
        case item
        when Integer
          item
        when TensorStream::Tensor
          @check.ranked(@check.integer(item, "an index"), 0..0, "an index")
        else
          kinds = "an Integer, a range, a scalar tensor, nil or one ellipsis"
          @check.refuse("an index must be #{kinds}, not #{item.inspect[0, 80]}")
        end
      end
    end
  end
end
