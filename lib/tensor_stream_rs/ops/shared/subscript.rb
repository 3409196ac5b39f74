# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Builds `x[...]` for any mix of positions, ranges, steps, new axes and an ellipsis.
    # @api private
    class Subscript
      # Beyond the end of any axis.
      FAR = 2**31 - 1
      Stride = Struct.new(:start, :limit, :step)

      # @param items [Array] each an Integer or a scalar tensor; a Range, an ArithmeticSequence or a {Stride}; nil; or :ellipsis
      def self.build(tensor, items, name = nil)
        Composite.build(:strided_slice, name) { |check| new(check, check.tensor(tensor)).apply(items) }
      end

      def initialize(check, tensor)
        @check = check
        @tensor = tensor
      end

      def apply(items)
        placed = place(items.map { |item| stride(item) || Dimension.plain(item) })
        strides, others = placed.partition { |item, _| item.is_a?(Stride) }
        # From the inside out, so that adding or dropping an axis renumbers none that is still to come.
        others.reverse.reduce(sliced(strides)) do |result, (item, axis)|
          item.nil? ? TF.expand_dims(result, axis) : pick(result, item, axis)
        end
      end

      private

      def stride(item)
        return unless item in Range | Enumerator::ArithmeticSequence

        step = item.is_a?(Range) ? 1 : item.step
        start, last = [item.begin, item.end].map { |bound| bound && position(Dimension.plain(bound)) }
        @check.refuse("a step must be an Integer, not #{step}") unless step.is_a?(Integer)
        Stride.new(start, (last && !item.exclude_end?) ? past(last, step <=> 0) : last, step)
      end

      # The limit that includes `last`. At the end of an axis, the next number would mean its other end.
      def past(last, direction)
        edge = direction.positive? ? -1 : 0
        return (last + direction unless last == edge) if last.is_a?(Integer)

        TF._op(:where, TF._op(:equal, last, edge), FAR * direction, last + direction)
      end

      # Each item with its axis. Those after the ellipsis count from the end.
      def place(items)
        gap = items.index { |item| item.equal?(:ellipsis) } || items.size
        rank, used = @tensor.shape.ndims, items.compact.grep_v(Symbol).size
        @check.refuse("#{used} indices are too many for shape #{@tensor.shape.shape}") if rank && used > rank
        numbered(items.take(gap), 0, 1) + numbered(items.drop(gap + 1).reverse, -1, -1)
      end

      def numbered(items, first, direction)
        items.each_with_index.map { |item, at| [item, first + direction * items.take(at).compact.size] }
      end

      def sliced(strides)
        cuts = strides.reject { |stride, _| stride.to_a.eql?([nil, nil, 1]) || stride.to_a.eql?([0, nil, 1]) }
        return @tensor if cuts.empty?

        bounds = cuts.map do |stride, _|
          backward = stride.step.is_a?(Integer) && stride.step.negative?
          [stride.start || (backward ? -1 : 0), stride.limit || (backward ? -FAR : FAR), stride.step]
        end
        lists = bounds.transpose.map { |list| list.map { |bound| bound.is_a?(Integer) ? bound.clamp(-FAR, FAR) : TF.cast(bound, :int32) } }
        TF._op(:strided_slice, @tensor, *lists, axis: cuts.map(&:last))
      end

      def pick(tensor, item, axis)
        at, known = position(item), tensor.shape.shape&.at(axis)
        @check.refuse("index #{at} is outside an axis of length #{known}") if at.is_a?(Integer) && known && !at.between?(-known, known - 1)
        return TF._op(:gather, tensor, at, axis:) if at.is_a?(Integer) && at >= 0

        wrapped = TF._op(:shape, tensor)[axis] + at
        TF._op(:gather, tensor, at.is_a?(Integer) ? wrapped : TF._op(:where, at < 0, wrapped, at), axis:)
      end

      def position(item)
        return item if item.is_a?(Integer)
        return @check.ranked(@check.integer(item, "an index"), 0..0, "an index") if item.is_a?(TensorStream::Tensor)

        @check.refuse("an index must be an Integer, a range, a scalar tensor, nil or one ellipsis, not #{item.inspect[0, 80]}")
      end
    end
  end
end
