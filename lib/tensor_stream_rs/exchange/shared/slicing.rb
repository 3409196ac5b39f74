# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Shared
      # Slicing as NumPy does it.
      module Slicing
        private

        # Each list is an Array if it is known, and otherwise a {Value}. `axes` and `steps` may be nil.
        def sliced(x, starts, ends, axes, steps)
          part_of_shape = sliced_items(x, starts, ends, steps || [1])
          return part_of_shape if part_of_shape
          return op(:strided_slice, x, starts, ends, steps, axis: axes) unless axes.is_a?(Array)

          x.beneath_transpose do |stored, layout|
            op(:strided_slice, stored, starts, ends, steps, axis: axes.map { |axis| layout.stored_axis(axis) })
          end
        end

        # A slice of a shape keeps the lengths that are known.
        def sliced_items(x, starts, ends, steps)
          items = x.items
          return unless items && [starts, ends, steps].all? { |list| list in [Integer] } && steps != [0]

          positions = Inference::Dims.stride(items.size, starts.first, ends.first, steps.first)
          Value.vector(positions.map { |position| items[position] }, x.dtype)
        end
      end
    end
  end
end
