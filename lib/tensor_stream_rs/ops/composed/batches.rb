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

      # TensorStream's `gather` has no `batch_dims`.
      module Gather
        def gather(params, indices, axis: nil, batch_dims: 0, name: nil, **options)
          return super(params, indices, axis: axis || 0, name:, **options) if batch_dims.eql?(0)

          Composite.build(:gather, name) do |check|
            source, positions = check.tensor(params, "params"), check.integer(indices, "indices")
            rank, index_rank = check.rank(source, "params"), check.rank(positions, "indices")
            batch = check.position(batch_dims, batch_dims.negative? ? positions : source)
            along = check.position(axis || batch, source)
            check.refuse("batch_dims #{batch_dims} cannot exceed the axis, #{along}") if batch > along
            source = TF.transpose(source, [*0...batch, along, *batch...along, *along + 1...rank]) if along > batch
            picked = Batches.gather_nd(check, source, TF.expand_dims(positions, -1), batch)
            between = index_rank + along - batch
            (along > batch) ? TF.transpose(picked, [*0...batch, *index_rank...between, *batch...index_rank, *between...picked.shape.ndims]) : picked
          end
        end

        TensorStream::Ops.prepend(self)
      end
    end
  end
end
