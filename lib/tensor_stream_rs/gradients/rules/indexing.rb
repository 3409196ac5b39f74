# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    define :index do |node, grad|
      x, index = node.inputs
      from_start = index.const_value.is_a?(Integer) && index.const_value >= 0
      [scatter(grad, from_start ? index : mod(index, length(x, 0)), x)]
    end

    define(:gather) { |node, grad| [scatter(grad, node.inputs[1], node.inputs[0], axis: node.options[:axis] || 0)] }

    define(:gather_grad) { |node, grad| [op(:gather, grad, node.inputs[1], axis: node.options[:axis] || 0)] }

    define(:slice) { |node, grad| [pad_to(grad, node.inputs[0], node.inputs[1])] }

    define(:truncate) { |node, grad| [pad_to(grad, node.inputs[0])] }

    define :strided_slice do |node, grad|
      x, first, last, strides = node.inputs
      [op(:strided_slice_grad, shape(x), first, last, strides, grad, **settings(node))]
    end

    define :strided_slice_grad do |node, grad|
      _, first, last, strides = node.inputs
      [nil, nil, nil, nil, op(:strided_slice, grad, first, last, strides, **settings(node))]
    end

    define :top_k do |node, (grad)|
      next [] unless grad

      x = node.inputs[0]
      row_starts = reshape(range(size(x), max(length(x, -1), 1)), [-1, 1])
      columns = reshape(output(node, 1), [size(row_starts), length(grad, -1)])
      [scatter_elements(reshape_like(grad, columns), add(columns, row_starts), x)]
    end

    define(:setdiff1d) { |node, (grad)| grad ? [scatter(grad, cast(output(node, 1), :int32), node.inputs[0])] : [] }

    define :dynamic_partition do |node, grads|
      x, partitions = node.inputs
      count = node.options[:num_partitions]
      places = op(:dynamic_partition, positions(partitions), partitions, num_partitions: count)
      pieces = Array.new(count) { |position| grads[position] || zeros_like(output(node, position)) }
      [reshape_like(op(:dynamic_stitch, *Array.new(count) { |position| output(places, position) }, *pieces, n: count), x)]
    end

    # Of several rows sent to one place, only the last arrives, so only it has a gradient.
    define :dynamic_stitch, :flow_dynamic_stitch do |node, grad, needed|
      count = needed.size / 2
      indices = node.inputs.first(count)
      places = op(:concat, 0, *indices.map { |part| reshape(part, [-1]) })
      order = range(size(places))
      arrived = equal(op(:gather, op(:dynamic_stitch, places, order, n: 1), places, axis: 0), order)
      rows = op(:gather, grad, places, axis: 0)
      pieces = op(:split, where(arrived, rows, zeros_like(rows)), op(:stack, *indices.map { |part| size(part) }), 0)
      each_needed(needed) { |position| reshape_like(output(pieces, position - count), node.inputs[position]) if position >= count }
    end
  end
end
