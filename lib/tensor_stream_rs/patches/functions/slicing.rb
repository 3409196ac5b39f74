# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `x[...]` takes one index, and `x[range]` raises or miscounts when the range is empty, has no beginning, or ends at a negative position.
    module RangeIndex
      def [](*items)
        index = items.first
        return Ops::Subscript.build(self, items) if items.size != 1 || (index in nil | Symbol | Enumerator::ArithmeticSequence)
        return TensorStream.boolean_mask(self, index) if index.is_a?(TensorStream::Tensor) && index.data_type == :boolean
        return super(index) unless index.is_a?(Range)

        first, last = [index.begin, index.end].map { |bound| Dimension.plain(bound) }
        _op(:strided_slice, self, [first || 0], [RangeIndex.limit(self, last, index.exclude_end? ? 0 : 1)], [1])
      end

      # The two evaluators read a negative limit differently, so it is counted from the start.
      def self.limit(tensor, last, step)
        if last.is_a?(TensorStream::Tensor)
          return step.zero? ? last : TensorStream._op(:where, TensorStream._op(:equal, last, -1), TensorStream.shape(tensor)[0], last + 1)
        end
        return last + step if last && last >= 0

        length = TensorStream.shape(tensor)[0]
        (last.nil? || (last + step).zero?) ? length : TensorStream.max(length + (last + step), 0)
      end
    end

    # `strided_slice` lacks TensorFlow's masks, whose bit `i` is about entry `i`.
    module SliceMasks
      def strided_slice(input, starts, limits, strides = nil, name: nil, **masks)
        return super(input, starts, limits, strides, name:) if masks.values.all?(0)

        check = Ops::Arguments.new(:strided_slice)
        count = check.integer(starts, "begin").shape.shape&.first || check.refuse("with a mask, the length of begin must be known")
        items = Array.new(count) do |at|
          set = masks.select { |_, mask| mask[at] == 1 }
          next :ellipsis if set.key?(:ellipsis_mask)
          next if set.key?(:new_axis_mask)
          next starts[at] if set.key?(:shrink_axis_mask)

          step = strides ? strides[at] : 1
          check.refuse("with a mask, the strides must be Integers other than 0") unless step.is_a?(Integer) && step != 0
          Ops::Subscript::Stride.new((starts[at] unless set.key?(:begin_mask)), (limits[at] unless set.key?(:end_mask)), step)
        end
        Ops::Subscript.build(input, items, name)
      end
    end
  end
end
