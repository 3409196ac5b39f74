# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # The rules of TensorStream's ops that join tensors along an axis, or split them along one.
    # @api private
    module Joining
      # The static shape of the inputs at `positions`, concatenated along `axis`.
      def self.concat_dims(op, axis, positions)
        parts = positions.map { |position| op.dims?(position) }
        ranked_parts = parts.compact
        # `[]` may be joined to tensors of any rank, so it tells nothing about the shape.
        known = (ranked_parts.any? { |part| part.size > 1 }) ? ranked_parts - [[0]] : ranked_parts
        throw :unknown if known.empty? || known.any?(&:empty?)

        in_range = known.all? { |part| part == [0] || axis.between?(-part.size, part.size - 1) }
        op.refuse("axis #{axis} is out of range") unless in_range

        other_axes = known.map { |part| Dims.with(part, axis, nil) }
        dims = op.insist("the shapes differ outside axis #{axis}") { Dims.merge(other_axes) }
        # The two evaluators disagree about the result with such a `[]`: the Ruby one does not skip it.
        throw :unknown if known.size < ranked_parts.size

        joined_length = Dims.sum(parts.map { |part| part&.at(axis) })
        Dims.with(dims, axis, joined_length)
      end

      # Inputs: the axis, and then the parts.
      Inference.define :concat, type: Types::PROMOTED_AFTER_FIRST do |op|
        concat_dims(op, op.integer(0), 1...op.inputs.size)
      end

      # TensorFlow's `concat_v2` has the axis as its last input, and TensorStream's as its first.
      axis_first = ->(op) { op.dims?(0) == [] }
      Inference.define :concat_v2, type: ->(op) { op.type(axis_first.call(op) ? 1 : 0) } do |op|
        if axis_first.call(op)
          concat_dims(op, op.integer(0), 1...op.inputs.size)
        else
          concat_dims(op, op.integer(-1), 0...op.inputs.size - 1)
        end
      end

      # Splits the gradient into pieces as long as the parts.
      Gradients.define :concat, :concat_v2 do |node, grad, needed|
        first, *, last = node.inputs
        first_is_part = !first.shape.ndims.eql?(0) && (last.shape.ndims.eql?(0) || float?(first))
        axis_last = node.operation == :concat_v2 && first_is_part
        given_axis, *parts = axis_last ? node.inputs.rotate(-1) : node.inputs

        axis = positive_axis(given_axis, grad)
        part_lengths = parts.map { |part| op(:index, shape(part), axis) }
        pieces = op(:split, grad, op(:stack, *part_lengths), axis)
        each_needed(needed) do |position|
          piece = axis_last ? position : position - 1
          output(pieces, piece) if piece.between?(0, parts.size - 1)
        end
      end

      # Inputs: the tensor; the number of equal pieces, or a list of their lengths; and the axis.
      Inference.define :split, outputs: true do |op|
        dims = op.dims(0)
        axis = Dims.axis(op.integer(2), dims.size)
        sizes = op.value?(1)
        length = if sizes.is_a?(Array)
          sizes[op.output]
        elsif sizes&.positive?
          dims[axis]&.div(sizes)
        end
        Dims.from(Dims.with(dims, axis, length))
      end

      Gradients.define :split do |node, grads|
        x, sizes, axis = node.inputs
        known_sizes = sizes.const_value
        count = known_sizes.is_a?(Array) ? known_sizes.size : known_sizes
        pieces = Array.new(count || grads.size) { |position| grads[position] || zeros_like(output(node, position)) }
        joined = op(:concat, axis, *pieces)
        # If the count is unknown, there may be more pieces after the last that has a gradient. They get zeros.
        [count ? joined : pad_to(joined, x)]
      end

      Inference.define :stack, type: Types::PROMOTED do |op|
        known = op.inputs.each_index.filter_map { |position| op.dims?(position) }
        next if known.empty?

        dims = op.insist("the shapes differ") { Dims.merge(known) }
        Dims.insert(dims, op.options[:axis] || 0, op.inputs.size)
      end

      Gradients.define :stack do |node, grad, needed|
        pieces = op(:unstack, grad, num: needed.size, axis: node.options[:axis] || 0)
        each_needed(needed) { |position| output(pieces, position) }
      end

      Inference.define :unstack, outputs: true do |op|
        Dims.reduce(op.dims(0), [op.options[:axis] || 0])
      end

      # `grads` ends at the last piece that has a gradient, so zeros are padded on for any later ones.
      Gradients.define :unstack do |node, grads|
        zeros = zeros_like(grads.last)
        pieces = grads.map { |grad| grad || zeros }
        stacked = op(:stack, *pieces, axis: node.options[:axis] || 0)
        [pad_to(stacked, node.inputs[0])]
      end
    end
  end
end
