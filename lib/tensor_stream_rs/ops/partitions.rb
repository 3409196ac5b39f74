# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # The rules of TensorStream's `dynamic_partition`, which deals rows out to several tensors, and of its inverse,
    # `dynamic_stitch`.
    # @api private
    module Partitions
      # Inputs: the data, and the number of the partition that each of its rows goes to.
      Inference.define :dynamic_partition, outputs: true do |op|
        row_dims = op.dims(0).drop(op.dims(1).size)
        [nil, *row_dims]
      end

      # Partitioning the row numbers in the same way tells where to stitch each gradient back.
      Gradients.define :dynamic_partition do |node, grads|
        x, partitions = node.inputs
        count = node.options[:num_partitions]
        row_numbers = op(:dynamic_partition, positions(partitions), partitions, num_partitions: count)
        pieces = Array.new(count) { |position| grads[position] || zeros_like(output(node, position)) }
        indices = Array.new(count) { |position| output(row_numbers, position) }
        stitched = op(:dynamic_stitch, *indices, *pieces, n: count)
        [reshape_like(stitched, x)]
      end

      # Inputs: n tensors of indices, and then n tensors of rows.
      stitched_type = ->(op) { op.promoted_type((op.inputs.size / 2)..) }
      Inference.define :dynamic_stitch, :flow_dynamic_stitch, type: stitched_type do |op|
        count = op.inputs.size / 2
        row_dims = op.dims(count).drop(op.dims(0).size)
        [nil, *row_dims]
      end

      Gradients.define :dynamic_stitch, :flow_dynamic_stitch do |node, grad, needed|
        count = needed.size / 2
        indices = node.inputs.first(count)
        destinations = op(:concat, 0, *indices.map { |part| reshape(part, [-1]) })

        # Of several rows with one destination, only the last is kept, so only it has a gradient.
        # Stitching the row numbers shows which that is.
        row_numbers = range(size(destinations))
        winners = op(:dynamic_stitch, destinations, row_numbers, n: 1)
        was_kept = equal(op(:gather, winners, destinations, axis: 0), row_numbers)
        row_grads = op(:gather, grad, destinations, axis: 0)
        kept_grads = where(was_kept, row_grads, zeros_like(row_grads))

        row_counts = op(:stack, *indices.map { |part| size(part) })
        pieces = op(:split, kept_grads, row_counts, 0)
        each_needed(needed) do |position|
          reshape_like(output(pieces, position - count), node.inputs[position]) if position >= count
        end
      end
    end
  end
end
