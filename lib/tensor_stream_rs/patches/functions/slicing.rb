# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream's `x[...]` takes only one index, and no boolean mask. `x[range]` raises or miscounts when the range
    # is empty, has no beginning, or ends at a negative position.
    module RangeIndex
      def [](*items)
        index = items.first
        return Ops::Subscript.build(self, items) if items.size != 1

        case index
        when nil, Symbol, Enumerator::ArithmeticSequence then Ops::Subscript.build(self, items)
        when Range then RangeIndex.rows(self, index)
        else
          is_mask = index.is_a?(TensorStream::Tensor) && index.data_type == :boolean
          is_mask ? TensorStream.boolean_mask(self, index) : super(index)
        end
      end

      class << self
        def rows(tensor, range)
          first = Dimension.plain(range.begin) || 0
          last = Dimension.plain(range.end)
          limit = if last.is_a?(TensorStream::Tensor)
            range.exclude_end? ? last : limit_after(tensor, last)
          else
            static_limit(tensor, last, range.exclude_end?)
          end
          TensorStream._op(:strided_slice, tensor, [first], [limit], [1])
        end

        private

        # The position after `last`. After -1 that is the length, and not 0.
        def limit_after(tensor, last)
          is_final_row = TensorStream._op(:equal, last, -1)
          TensorStream._op(:where, is_final_row, TensorStream.shape(tensor)[0], last + 1)
        end

        # The position after the range. The two evaluators read a negative one differently, so it is counted from the
        # start.
        def static_limit(tensor, last, exclude_end)
          return TensorStream.shape(tensor)[0] if last.nil?

          limit = exclude_end ? last : last + 1
          return limit if last >= 0

          length = TensorStream.shape(tensor)[0]
          limit.zero? ? length : TensorStream.max(length + limit, 0)
        end
      end
    end

    # `strided_slice` lacks TensorFlow's masks, in each of which bit `i` is about entry `i` of the slice.
    module SliceMasks
      def strided_slice(input, starts, limits, strides = nil, name: nil, **masks)
        return super(input, starts, limits, strides, name:) if masks.values.all?(0)

        check = Ops::Arguments.new(:strided_slice)
        entry_count = check.integer(starts, "begin").shape.shape&.first
        check.refuse("with a mask, the length of begin must be known") unless entry_count

        # Each entry becomes an item of a subscript, as in `x[:ellipsis, nil, 2, 1..]`.
        items = Array.new(entry_count) do |entry|
          set_masks = masks.select { |_name, mask| mask[entry] == 1 }
          next :ellipsis if set_masks.key?(:ellipsis_mask)
          next nil if set_masks.key?(:new_axis_mask)
          next starts[entry] if set_masks.key?(:shrink_axis_mask)

          step = strides ? strides[entry] : 1
          check.refuse("with a mask, the strides must be Integers other than 0") unless step.is_a?(Integer) && step != 0
          start = starts[entry] unless set_masks.key?(:begin_mask)
          limit = limits[entry] unless set_masks.key?(:end_mask)
          Ops::Subscript::Stride.new(start, limit, step)
        end
        Ops::Subscript.build(input, items, name)
      end
    end
  end
end
