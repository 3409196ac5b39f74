# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Gathers whose first axes are shared by the values and the indices.
    # @api private
    module Batches
      def self.gather_nd(check, params, indices, batch)
        source, positions = check.tensor(params, "params"), TF.cast(check.integer(indices, "indices"), :int64)
        rank, shape = check.rank(positions, "indices"), TF._op(:shape, source)
        unless batch.is_a?(Integer) && batch.between?(0, rank - 1)
          check.refuse("batch_dims #{batch.inspect} does not suit indices of shape #{positions.shape.shape}")
        end
        positions = TF._op(:ensure_shape, positions, Array.new(rank) { |axis| (axis < batch) ? shape[axis] : -1 })
        column = Array.new(rank - 1) { |axis| TF._op(:shape, positions)[axis] } << 1
        outer = Array.new(batch) do |axis|
          TF.broadcast_to(TF.reshape(TF.cast(TF.range(shape[axis]), :int64), [-1, *[1] * (rank - axis - 1)]), column)
        end
        TF.gather_nd(source, TF.concat([*outer, positions], -1))
      end
    end
  end
end
