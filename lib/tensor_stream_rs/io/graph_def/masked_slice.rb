# frozen_string_literal: true

module TensorStreamRs
  module GraphDef
    # TensorFlow's StridedSlice has bit masks, with a bit for each axis. This spells them out as plain bounds.
    class MaskedSlice
      MASKS = %i[begin_mask end_mask shrink_axis_mask ellipsis_mask new_axis_mask].freeze
      # Past the end of any axis, and still an int32.
      FAR = 2**31 - 1

      def initialize(inputs, options)
        @input, *@bounds = inputs
        @masks = MASKS.to_h { |name| [name, options[name].to_i] }
      end

      # @return [TensorflowOps::Op, nil] nil if no mask is set
      def translate
        return if @masks.values.all?(0)

        ranges = constant_bounds.transpose.each_with_index.map do |(first, limit, step), axis|
          range(axis, first, limit, step)
        end
        shrunk = ranges.each_index.select { |axis| set?(:shrink_axis_mask, axis) }
        return TensorflowOps::Op.new(:strided_slice, [@input, *ranges.transpose], {}) if shrunk.empty?

        sliced = TensorStream.strided_slice(@input, *ranges.transpose)
        TensorflowOps::Op.new(:squeeze, [sliced], {axis: shrunk})
      end

      private

      def set?(mask, axis) = @masks.fetch(mask)[axis] == 1

      def constant_bounds
        bounds = @bounds.map(&:const_value)
        return bounds if bounds.all?(Array) && @masks.values_at(:ellipsis_mask, :new_axis_mask).all?(0)

        raise FormatError, "StridedSlice needs constant bounds, and no ellipsis or new axis"
      end

      def range(axis, first, limit, step)
        return [first, (first == -1) ? FAR : first + 1, 1] if set?(:shrink_axis_mask, axis)

        far_end = step.positive? ? FAR : -FAR
        first = -far_end if set?(:begin_mask, axis)
        limit = far_end if set?(:end_mask, axis)
        [first, limit, step]
      end
    end
  end
end
