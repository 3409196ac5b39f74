# frozen_string_literal: true

module TensorStreamRs
  module Host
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

        # Each table holds a run of ids, so an id's home is the number of tables that end at or before it.
        starts = tables[...-1].to_a.each_with_object([TensorStream.constant(0)]) { |table, all| all << all.last + TensorStream.shape(table)[0] }
        homes = TensorStream.add_n(starts.drop(1).map { |start| TensorStream.cast(ids >= start, :int32) })
        [homes, ids - TensorStream.gather(starts, homes)]
      end

      TensorStream::EmbeddingLookup.prepend(self)
    end
  end
end
