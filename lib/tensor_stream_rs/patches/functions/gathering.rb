# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `embedding_lookup` over several tables raises unless every shape is known and the strategy is "mod".
    module PartitionedLookup
      def embedding_lookup(params, ids, partition_strategy: "mod", name: nil, validate_indices: true, max_norm: nil)
        raise TensorStream::ValueError, "Need at least one param" if params.is_a?(Array) && params.empty?
        return super unless params.is_a?(Array) && params.size > 1

        tf = TensorStream
        tf.name_scope(name, "embedding_lookup") do
          tables = params.map { |table| tf.convert_to_tensor(table) }
          ids = tf.convert_to_tensor(ids, name: "ids")
          rows = PartitionedLookup.rows(tables, tf.cast(tf.reshape(ids, [-1]), :int32), partition_strategy)
          _clip(tf.reshape(rows, tf.concat([tf.shape(ids), tf.shape(tables.first)[1..]], 0)), ids, max_norm)
        end
      end

      def self.rows(tables, ids, strategy)
        tf = TensorStream
        homes, rows = locate(tables, ids, strategy)
        places = tf.dynamic_partition(tf.range(tf.size(ids)), homes, tables.size)
        parts = tables.zip(tf.dynamic_partition(rows, homes, tables.size)).map { |table, wanted| tf.gather(table, wanted) }
        tf.dynamic_stitch(places, parts)
      end

      # Which table holds each id, and in which row.
      def self.locate(tables, ids, strategy)
        return [ids % tables.size, ids / tables.size] if strategy.to_s == "mod"
        raise TensorStream::ValueError, "Unrecognized partition strategy: #{strategy}" unless strategy.to_s == "div"

        # Each table holds a run of ids, so an id's partition is the number of tables that end at or before it.
        starts = tables[...-1].to_a.each_with_object([TensorStream.constant(0)]) do |table, all|
          all << all.last + TensorStream.shape(table)[0]
        end
        homes = TensorStream.add_n(starts.drop(1).map { |start| TensorStream.cast(ids >= start, :int32) })
        [homes, ids - TensorStream.gather(starts, homes)]
      end
    end

    # TensorStream's `gather` has no `batch_dims`.
    module BatchedGather
      def gather(params, indices, axis: nil, batch_dims: 0, name: nil, **options)
        return super(params, indices, axis: axis || 0, name:, **options) if batch_dims.eql?(0)

        Ops::Composite.build(:gather, name) do |check|
          source, positions = check.tensor(params, "params"), check.integer(indices, "indices")
          rank, index_rank = check.rank(source, "params"), check.rank(positions, "indices")
          batch = check.position(batch_dims, batch_dims.negative? ? positions : source)
          along = check.position(axis || batch, source)
          check.refuse("batch_dims #{batch_dims} cannot exceed the axis, #{along}") if batch > along
          source = TensorStream.transpose(source, [*0...batch, along, *batch...along, *along + 1...rank]) if along > batch
          picked = Ops::Batches.gather_nd(check, source, TensorStream.expand_dims(positions, -1), batch)
          between = index_rank + along - batch
          (along > batch) ? TensorStream.transpose(picked, [*0...batch, *index_rank...between, *batch...index_rank, *between...picked.shape.ndims]) : picked
        end
      end
    end
  end
end
