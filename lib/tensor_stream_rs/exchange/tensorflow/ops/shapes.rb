# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # TensorFlow's ops that make, rearrange, cut or index tensors.
    class Call
      define("tensorflow.Shape") { |x, out_type: :int32| converted(x.shape, out_type) }
      define("tensorflow.Size") { |x, out_type: :int32| run("Size", [x]).first.cast(out_type) }
      define("tensorflow.Rank") { |x| Value.from(x.rank, :int32) }
      define("tensorflow.Reshape") { |x, shape| x.reshape(converted(shape, :int64)) }
      define("tensorflow.ExpandDims") { |x, axis| x.unsqueeze(listed(axis)) }
      define("tensorflow.Squeeze") { |x, squeeze_dims: []| run("Squeeze", [x], axes: squeeze_dims) }
      define("tensorflow.Transpose") { |x, order| order.constant ? x.transpose(order.known) : op(:transpose, x, order) }
      define("tensorflow.Tile") { |x, repeats| run("Tile", [x, repeats]) }
      define("tensorflow.BroadcastTo") { |x, shape| op(:broadcast_to, x, shape) }
      define("tensorflow.ReverseV2") { |x, axes| op(:reverse, x, axes) }

      define("tensorflow.Fill") { |shape, value, index_type: nil| op(:broadcast_to, value, shape) }
      define("tensorflow.ZerosLike") { |x| Value.from(Tensor.new(shape: [], dtype: x.dtype)).expand(x.shape) }
      define("tensorflow.OnesLike") { |x| Value.from(1).cast(x.dtype).expand(x.shape) }
      define("tensorflow.Range") { |first, limit, delta| stepped_range(first.scalar, limit.scalar, delta.scalar) }
      define("tensorflow.OneHot") { |indices, depth, on, off, axis: -1| op(:one_hot, indices, depth, on, off, axis:) }

      define("tensorflow.ConcatV2") { |first, *rest| concat([first, *rest].take(rest.size), fixed(rest.fetch(-1), "an axis")) }
      define "tensorflow.Pack" do |*parts, axis: 0|
        (parts.map(&:dims).uniq == [[]]) ? Value.vector(parts, parts.first.dtype) : op(:stack, *parts, axis:)
      end
      define("tensorflow.Unpack") { |x, num:, axis: 0| x.items || outputs(:split, num, x, num, axis).map { |part| part.squeeze([axis]) } }
      define("tensorflow.Split") { |axis, x, num_split:| outputs(:split, num_split, x, num_split, axis) }
      define("tensorflow.SplitV") { |x, sizes, axis, num_split:| outputs(:split, num_split, x, sizes, axis) }

      define("tensorflow.Pad") { |x, margins| op(:pad, x, margins) }
      define("tensorflow.PadV2") { |x, margins, filler| run("Pad", [x, margins.transpose([1, 0]).cast(:int64), filler]) }
      define("tensorflow.MirrorPad") { |x, margins, mode:| op(:pad, x, margins, mode:) }

      define "tensorflow.Slice" do |x, firsts, counts|
        op(:slice, x, firsts, counts).then { |part| op(:ensure_shape, part, [-1] * x.rank) }
      end

      define "tensorflow.StridedSlice" do |x, firsts, limits, steps, begin_mask: 0, end_mask: 0, ellipsis_mask: 0, new_axis_mask: 0, shrink_axis_mask: 0|
        entries = [firsts, limits, steps].map { |bounds| converted(bounds, :int64).list }.transpose
        # The entries after an ellipsis are counted from the last axis.
        ellipsis = entries.each_index.find { |at| ellipsis_mask[at] == 1 } || entries.size
        before, after = entries.each_index.reject { |at| at == ellipsis }.partition { |at| at < ellipsis }
        masks = {begins: begin_mask, ends: end_mask, adds: new_axis_mask, drops: shrink_axis_mask}
        sliced_inwards(sliced_inwards(x, entries, before, masks, 0), entries, after.reverse, masks, -1)
      end

      define "tensorflow.GatherV2" do |x, indices, along, batch_dims: 0|
        axis = fixed(along, "an axis")
        next op(:gather, x, indices, axis:) if batch_dims.zero?

        batch, at = batch_dims % (indices.rank + (batch_dims.negative? ? 0 : 1)), x.axis(axis)
        picked = run("GatherND", [x.move_axis(at, batch), indices.unsqueeze([-1])], batch_dims: batch).first
        picked.transpose([*0...batch, *indices.rank...indices.rank + at - batch, *batch...indices.rank, *indices.rank + at - batch...picked.rank])
      end

      define("tensorflow.GatherNd") { |x, indices, bad_indices_policy: ""| op(:gather_nd, x, indices) }
      define("tensorflow.Where") { |x| run("NonZero", [x]).first.transpose([1, 0]) }

      define "tensorflow.TopKV2" do |x, count, sorted: true, index_type: :int32|
        best = outputs(:top_k, 2, x, count)
        [best[0], best[1].cast(index_type)]
      end

      # Applies some entries of a strided slice, one to each axis from the first (0) or from the last (-1).
      def sliced_inwards(x, entries, positions, masks, axis)
        onward = axis.zero? ? 1 : -1
        positions.reduce(x) do |rest, at|
          first, limit, step = entries[at]
          set = masks.transform_values { |mask| mask[at] == 1 }
          next run("Gather", [rest, first], axis:).first if set[:drops] && !set[:adds]

          edge = where(step > 0, Value.from(Value::FAR), -Value::FAR)
          first = -edge if set[:begins]
          limit = edge if set[:ends]
          as_list = ->(bound) { listed(Value.vector([bound])) }
          result = set[:adds] ? rest.unsqueeze([axis]) : sliced(rest, as_list.call(first), as_list.call(limit), [axis], as_list.call(step))
          axis += onward
          result
        end
      end
    end
  end
end
