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
          places = TF.reshape(TF.range(count), [-1, *[1] * span.shape.ndims.to_i])
          steps = TF.maximum(count - 1, 1)
          values = first + span / TF.cast(steps, span.data_type) * TF.cast(places, span.data_type)
          _op(:where, _op(:equal, places, steps), TF.broadcast_to(last, _op(:shape, values)), values)
        end
      end

      # One grid for each vector. With "xy" indexing, the first two axes change places.
      def meshgrid(*args, indexing:, name:)
        Composite.build(:meshgrid, name) do |check|
          vectors = args.map { |vector| TF.reshape(check.tensor(vector), [-1]) }
          axes = vectors.each_index.to_a
          axes[0, 2] = axes.first(2).reverse if check.choice(indexing, "indexing", %w[xy ij]) == "xy"
          shape = axes.map { |axis| TF.size(vectors[axis]) }
          vectors.each_with_index.map do |vector, own|
            TF.broadcast_to(TF.reshape(vector, axes.map { |axis| (axis == own) ? -1 : 1 }), shape)
          end
        end
      end
    end
  end
end
