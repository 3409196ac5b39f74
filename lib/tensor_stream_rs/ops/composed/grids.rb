# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Evenly spaced values, on `TensorStream`.
    module Grids
      # `num` values from `start` to `stop`, both included, along a new first axis.
      def linspace(start, stop, num, name:)
        Composite.build(:linspace, name) do |check|
          first, last = check.floats(start, stop, ["start", "stop"])
          count = check.count(num, "num")
          span = last - first
          span_axes = Array.new(span.shape.ndims || 0, 1)
          indices = TF.reshape(TF.range(count), [-1, *span_axes])
          last_index = TF.maximum(count - 1, 1)
          step = span / TF.cast(last_index, span.data_type)
          values = first + step * TF.cast(indices, span.data_type)

          # Rounding must not move the last value off `stop`.
          is_last = _op(:equal, indices, last_index)
          _op(:where, is_last, TF.broadcast_to(last, _op(:shape, values)), values)
        end
      end

      # One grid for each vector. With "xy" indexing, the first two axes change places.
      def meshgrid(*args, indexing:, name:)
        Composite.build(:meshgrid, name) do |check|
          vectors = args.map { |vector| TF.reshape(check.tensor(vector), [-1]) }
          # For each axis of a grid, the number of the vector that runs along it.
          vector_numbers = vectors.each_index.to_a
          cartesian = check.choice(indexing, "indexing", %w[xy ij]) == "xy"
          vector_numbers = vector_numbers.first(2).reverse + vector_numbers.drop(2) if cartesian
          grid_shape = vector_numbers.map { |number| TF.size(vectors[number]) }

          vectors.each_with_index.map do |vector, own_number|
            along_own_axis = vector_numbers.map { |number| (number == own_number) ? -1 : 1 }
            TF.broadcast_to(TF.reshape(vector, along_own_axis), grid_shape)
          end
        end
      end
    end
  end
end
