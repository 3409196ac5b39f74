# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # TensorStream's ops that join tensors or take them apart.
    # @api private
    module Joining
      concat_shape = lambda do |op, axis, positions|
        parts = op.inputs.each_index.to_a[positions].map { |position| op.dims?(position) }
        known = parts.compact
        # `[]` joins tensors of any rank.
        known -= [[0]] if known.any? { |part| part.size > 1 }
        throw :unknown if known.empty? || known.any?(&:empty?)

        in_range = known.all? { |part| part == [0] || axis.between?(-part.size, part.size - 1) }
        op.refuse("axis #{axis} is out of range") unless in_range

        other_axes = known.map { |part| Inference::Dims.with(part, axis, nil) }
        dims = op.insist("the shapes differ outside axis #{axis}") { Inference::Dims.merge(other_axes) }
        # The Ruby evaluator does not skip such a part.
        throw :unknown if known.size < parts.compact.size

        Inference::Dims.with(dims, axis, Inference::Dims.sum(parts.map { |part| part&.at(axis) }))
      end

      Inference.define(:concat, type: ->(op) { op.promoted(1..) }) { |op| concat_shape.call(op, op.integer(0), 1..) }

      # TensorFlow puts the axis last, and TensorStream first.
      Inference.define :concat_v2, type: ->(op) { op.type((op.dims?(0) == []) ? 1 : 0) } do |op|
        (op.dims?(0) == []) ? concat_shape.call(op, op.integer(0), 1..) : concat_shape.call(op, op.integer(-1), ...-1)
      end

      Gradients.define :concat, :concat_v2 do |node, grad, needed|
        first, *, last = node.inputs
        # TensorFlow puts the axis last.
        axis_last = node.operation == :concat_v2 && !first.shape.ndims.eql?(0) && (last.shape.ndims.eql?(0) || float?(first))
        axis, *parts = axis_last ? node.inputs.rotate(-1) : node.inputs
        axis = positive_axis(axis, grad)
        pieces = op(:split, grad, op(:stack, *parts.map { |part| op(:index, shape(part), axis) }), axis)
        each_needed(needed) do |position|
          piece = axis_last ? position : position - 1
          output(pieces, piece) if piece.between?(0, parts.size - 1)
        end
      end

      Inference.define :split, outputs: true do |op|
        dims = op.dims(0)
        axis = Inference::Dims.axis(op.integer(2), dims.size)
        sizes = op.value?(1)
        length = sizes.is_a?(Array) ? sizes[op.output] : (dims[axis]&.div(sizes) if sizes&.positive?)
        Inference::Dims.from(Inference::Dims.with(dims, axis, length))
      end

      # Where the number of pieces is not known, those after the last with a gradient are padded in.
      Gradients.define :split do |node, grads|
        x, sizes, axis = node.inputs
        count = sizes.const_value.is_a?(Array) ? sizes.const_value.size : sizes.const_value
        pieces = Array.new(count || grads.size) { |position| grads[position] || zeros_like(output(node, position)) }
        joined = op(:concat, axis, *pieces)
        [count ? joined : pad_to(joined, x)]
      end

      Inference.define :stack, type: Inference::Types::PROMOTED do |op|
        known = op.inputs.each_index.filter_map { |position| op.dims?(position) }
        next if known.empty?

        dims = op.insist("the shapes differ") { Inference::Dims.merge(known) }
        dims.dup.insert(Inference::Dims.axis(op.options[:axis] || 0, dims.size + 1), op.inputs.size)
      end
      Gradients.define :stack do |node, grad, needed|
        pieces = op(:unstack, grad, num: needed.size, axis: node.options[:axis] || 0)
        each_needed(needed) { |position| output(pieces, position) }
      end

      Inference.define(:unstack, outputs: true) { |op| Inference::Dims.reduce(op.dims(0), [op.options[:axis] || 0], false) }
      Gradients.define :unstack do |node, grads|
        zeros = zeros_like(grads.last)
        [pad_to(op(:stack, *grads.map { |grad| grad || zeros }, axis: node.options[:axis] || 0), node.inputs[0])]
      end

      Inference.define(:dynamic_partition, outputs: true) { |op| [nil, *op.dims(0).drop(op.dims(1).size)] }
      Gradients.define :dynamic_partition do |node, grads|
        x, partitions = node.inputs
        count = node.options[:num_partitions]
        places = op(:dynamic_partition, positions(partitions), partitions, num_partitions: count)
        pieces = Array.new(count) { |position| grads[position] || zeros_like(output(node, position)) }
        [reshape_like(op(:dynamic_stitch, *Array.new(count) { |position| output(places, position) }, *pieces, n: count), x)]
      end

      Inference.define :dynamic_stitch, :flow_dynamic_stitch, type: ->(op) { op.promoted((op.inputs.size / 2)..) } do |op|
        [nil, *op.dims(op.inputs.size / 2).drop(op.dims(0).size)]
      end

      # Of several rows sent to one place, only the last arrives, so only it has a gradient.
      Gradients.define :dynamic_stitch, :flow_dynamic_stitch do |node, grad, needed|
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
end
