# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Gathers with `batch_dims`, where the values and the indices share their first axes.
    # @api private
    module Batches
      # Puts each index's own position in the batch in front of its coordinates, and then gathers with no batch.
      def self.gather_nd(check, params, indices, batch_dims)
        source = check.tensor(params, "params")
        coordinates = TF.cast(check.integer(indices, "indices"), :int64)
        rank = check.rank(coordinates, "indices")
        source_shape = TF._op(:shape, source)
        unless batch_dims.is_a?(Integer) && batch_dims.between?(0, rank - 1)
          check.refuse("batch_dims #{batch_dims.inspect} does not suit indices of shape #{coordinates.shape.shape}")
        end

        required_shape = Array.new(rank) { |axis| (axis < batch_dims) ? source_shape[axis] : -1 }
        coordinates = TF._op(:ensure_shape, coordinates, required_shape)

        leading_lengths = Array.new(rank - 1) { |axis| TF._op(:shape, coordinates)[axis] }
        batch_coordinates = Array.new(batch_dims) do |axis|
          positions = TF.cast(TF.range(source_shape[axis]), :int64)
          later_axes = Array.new(rank - axis - 1, 1)
          TF.broadcast_to(TF.reshape(positions, [-1, *later_axes]), [*leading_lengths, 1])
        end
        TF.gather_nd(source, TF.concat([*batch_coordinates, coordinates], -1))
      end
    end
  end
end
