# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream's `gather` has no `batch_dims`: leading axes that `params` and `indices` share, so that each example
    # gathers with its own indices.
    module BatchedGather
      def gather(params, indices, axis: nil, batch_dims: 0, name: nil, **options)
        return super(params, indices, axis: axis || 0, name:, **options) if batch_dims.eql?(0)

        Ops::Composite.build(:gather, name) do |check|
          source = check.tensor(params, "params")
          positions = check.integer(indices, "indices")
          source_rank = check.rank(source, "params")
          index_rank = check.rank(positions, "indices")
          batch_rank = check.position(batch_dims, batch_dims.negative? ? positions : source)
          gather_axis = check.position(axis || batch_rank, source)
          check.refuse("batch_dims #{batch_dims} cannot exceed the axis, #{gather_axis}") if batch_rank > gather_axis

          # `gather_nd` indexes the first axis after the batch, so any other is moved there, and back afterwards.
          is_moved = gather_axis > batch_rank
          source = BatchedGather.move_axis_forward(source, source_rank, batch_rank, gather_axis) if is_moved
          gathered = Ops::Batches.gather_nd(check, source, TensorStream.expand_dims(positions, -1), batch_rank)
          is_moved ? BatchedGather.move_indices_back(gathered, index_rank, batch_rank, gather_axis) : gathered
        end
      end

      # From [batch, skipped, axis, rest] to [batch, axis, skipped, rest].
      def self.move_axis_forward(source, rank, batch_rank, axis)
        batch = (0...batch_rank)
        skipped = (batch_rank...axis)
        rest = (axis + 1...rank)
        TensorStream.transpose(source, [*batch, axis, *skipped, *rest])
      end

      # From [batch, indices, skipped, rest] to [batch, skipped, indices, rest].
      def self.move_indices_back(gathered, index_rank, batch_rank, axis)
        rest_start = index_rank + axis - batch_rank
        batch = (0...batch_rank)
        indices = (batch_rank...index_rank)
        skipped = (index_rank...rest_start)
        rest = (rest_start...gathered.shape.ndims)
        TensorStream.transpose(gathered, [*batch, *skipped, *indices, *rest])
      end
    end
  end
end
