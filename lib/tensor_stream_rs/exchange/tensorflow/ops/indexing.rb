# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module TensorFlow
      # Slices, gathers and searches.
      class Indexing < Importer
        include Shared::Slicing

        # One entry of a StridedSlice, such as `1:5:2` in `x[1:5:2, ..., 0]`. `kind` is `:range`, `:index`, `:new_axis`
        # or `:ellipsis`. A bound that is left open is nil.
        Entry = Struct.new(:kind, :start, :limit, :step)

        define("tensorflow.Slice") { |x, starts, counts| op(:slice, x, starts, counts).with_checked_rank(x.rank) }
        define("tensorflow.GatherNd") { |x, indices, bad_indices_policy: ""| op(:gather_nd, x, indices) }
        define("tensorflow.Where") { |x| onnx("NonZero", x).transpose([1, 0]) }

        # Each mask has a bit for each entry.
        define "tensorflow.StridedSlice" do |x, starts, limits, steps,
          begin_mask: 0, end_mask: 0, ellipsis_mask: 0, new_axis_mask: 0, shrink_axis_mask: 0|

          bounds = [starts, limits, steps].map { |vector| vector.convert(:int64).list }
          # Where several of an entry's bits are set, the first of these counts.
          kind_masks = {ellipsis: ellipsis_mask, new_axis: new_axis_mask, index: shrink_axis_mask}
          entries = bounds.transpose.each_with_index.map do |(start, limit, step), bit|
            kind = kind_masks.keys.find { |name| kind_masks.fetch(name)[bit] == 1 } || :range
            start = nil if kind == :range && begin_mask[bit] == 1
            limit = nil if end_mask[bit] == 1
            Entry.new(kind, start, limit, step)
          end

          # The entries after an ellipsis are counted from the last axis.
          leading = entries.take_while { |entry| entry.kind != :ellipsis }
          trailing = entries.drop(leading.size + 1)
          apply_entries(apply_entries(x, leading, from_axis: 0), trailing.reverse, from_axis: -1)
        end

        define "tensorflow.GatherV2" do |x, indices, given_axis, batch_dims: 0|
          axis = constant_value(given_axis, "an axis")
          next op(:gather, x, indices, axis:) if batch_dims.zero?

          batch_rank = batch_dims.negative? ? batch_dims % indices.rank : batch_dims
          batched_gather(x, indices, x.axis(axis), batch_rank)
        end

        define("tensorflow.Gather") { |x, indices, validate_indices: true| op(:gather, x, indices, axis: 0) }

        define "tensorflow.TopK" do |x, k:, sorted: true|
          found = outputs(:top_k, 2, x, k)
          [found.fetch(0), found.fetch(1).cast(:int32)]
        end

        define "tensorflow.TopKV2" do |x, count, sorted: true, index_type: :int32|
          found = outputs(:top_k, 2, x, count)
          [found.fetch(0), found.fetch(1).cast(index_type)]
        end

        private

        # Applies the entries to one axis after another, inwards from the first axis (0) or from the last (-1).
        def apply_entries(x, entries, from_axis:)
          axis = from_axis
          inwards = from_axis.zero? ? 1 : -1
          entries.each do |entry|
            x = apply_entry(x, entry, axis)
            # An index removes its axis, so the next entry's has the same number.
            axis += inwards unless entry.kind == :index
          end
          x
        end

        def apply_entry(x, entry, axis)
          return onnx("Gather", x, entry.start, axis:) if entry.kind == :index
          return x.unsqueeze([axis]) if entry.kind == :new_axis

          far_end = where(entry.step > 0, Value.from(Value::BEYOND_END), -Value::BEYOND_END)
          starts = one_item_list(entry.start || -far_end)
          limits = one_item_list(entry.limit || far_end)
          sliced(x, starts, limits, [axis], one_item_list(entry.step))
        end

        def one_item_list(bound) = integer_list(Value.vector([bound]))

        # GatherND wants the indexed axis right after the batch, so the axes between them are moved back afterwards.
        def batched_gather(x, indices, axis, batch_rank)
          picked = onnx("GatherND", x.move_axis(axis, batch_rank), indices.unsqueeze([-1]), batch_dims: batch_rank)
          passed_end = indices.rank + axis - batch_rank

          batch_axes = 0...batch_rank
          index_axes = batch_rank...indices.rank
          passed_axes = indices.rank...passed_end
          last_axes = passed_end...picked.rank
          picked.transpose([*batch_axes, *passed_axes, *index_axes, *last_axes])
        end
      end
    end
  end
end
