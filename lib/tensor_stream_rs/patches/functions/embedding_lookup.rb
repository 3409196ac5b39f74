# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `embedding_lookup` over several tables raises unless every shape is known and the strategy is "mod".
    module PartitionedLookup
      # For each id, the number of the table that holds it, and its row there.
      Locations = Struct.new(:tables, :rows)

      def embedding_lookup(params, ids, partition_strategy: "mod", name: nil, validate_indices: true, max_norm: nil)
        raise TensorStream::ValueError, "Need at least one param" if params.is_a?(Array) && params.empty?
        return super unless params.is_a?(Array) && params.size > 1

        TensorStream.name_scope(name, "embedding_lookup") do
          tables = params.map { |table| TensorStream.convert_to_tensor(table) }
          ids = TensorStream.convert_to_tensor(ids, name: "ids")
          flat_ids = TensorStream.cast(TensorStream.reshape(ids, [-1]), :int32)
          rows = PartitionedLookup.gather_rows(tables, flat_ids, partition_strategy)

          ids_shape = TensorStream.shape(ids)
          row_shape = TensorStream.shape(tables.first)[1..]
          result = TensorStream.reshape(rows, TensorStream.concat([ids_shape, row_shape], 0))
          _clip(result, ids, max_norm)
        end
      end

      class << self
        # Sorts the ids by table, gathers from each table, and stitches the rows back into the ids' order.
        def gather_rows(tables, ids, strategy)
          locations = locate(tables, ids, strategy)
          positions = TensorStream.range(TensorStream.size(ids))
          positions_by_table = TensorStream.dynamic_partition(positions, locations.tables, tables.size)
          rows_by_table = TensorStream.dynamic_partition(locations.rows, locations.tables, tables.size)
          gathered = tables.zip(rows_by_table).map { |table, rows| TensorStream.gather(table, rows) }
          TensorStream.dynamic_stitch(positions_by_table, gathered)
        end

        private

        def locate(tables, ids, strategy)
          case strategy.to_s
          when "mod" then Locations.new(ids % tables.size, ids / tables.size)
          when "div" then locate_in_ranges(tables, ids)
          else raise TensorStream::ValueError, "Unrecognized partition strategy: #{strategy}"
          end
        end

        # Each table holds a range of ids, so an id's table is the number of later tables that start at or before it.
        def locate_in_ranges(tables, ids)
          first_ids = [TensorStream.constant(0)]
          tables.take(tables.size - 1).each do |table|
            first_ids << first_ids.fetch(-1) + TensorStream.shape(table)[0]
          end
          reached = first_ids.drop(1).map { |first_id| TensorStream.cast(ids >= first_id, :int32) }
          table_numbers = TensorStream.add_n(reached)
          Locations.new(table_numbers, ids - TensorStream.gather(first_ids, table_numbers))
        end
      end
    end
  end
end
