# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    define(:reshape, :squeeze, :expand_dims) { |node, grad| [reshape_like(grad, node.inputs[0])] }

    define(:fill) { |node, grad| [nil, unbroadcast(grad, node.inputs[1])] }

    define :transpose do |node, grad|
      x, order = node.inputs
      [op(:transpose, grad, order && op(:invert_permutation, positive_axis(order, x)))]
    end

    define :tile do |node, grad|
      x, multiples = node.inputs
      copies_apart = reshape(op(:stack, cast(multiples, :int32), shape(x), axis: 1), [-1])
      [sum(reshape(grad, copies_apart), range(size(copies_apart), 2))]
    end

    define :concat, :concat_v2 do |node, grad, needed|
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

    # Where the number of pieces is not known, those after the last with a gradient are padded in.
    define :split do |node, grads|
      x, sizes, axis = node.inputs
      count = sizes.const_value.is_a?(Array) ? sizes.const_value.size : sizes.const_value
      pieces = Array.new(count || grads.size) { |position| grads[position] || zeros_like(output(node, position)) }
      joined = op(:concat, axis, *pieces)
      [count ? joined : pad_to(joined, x)]
    end

    define :stack do |node, grad, needed|
      pieces = op(:unstack, grad, num: needed.size, axis: node.options[:axis] || 0)
      each_needed(needed) { |position| output(pieces, position) }
    end

    define :unstack do |node, grads|
      zeros = zeros_like(grads.last)
      [pad_to(op(:stack, *grads.map { |grad| grad || zeros }, axis: node.options[:axis] || 0), node.inputs[0])]
    end

    define :pad do |node, grad|
      x, margins = node.inputs
      mode = node.options[:mode] || "CONSTANT"
      next [scatter_elements(grad, op(:pad, positions(x), margins, mode: mode), x)] unless mode.to_s.casecmp?("CONSTANT")

      start = output(op(:transpose, cast(margins, :int32), [1, 0]), 0)
      [op(:strided_slice, grad, start, add(start, shape(x)), ones_like(start))]
    end

    define :const do |node, grad, needed|
      paths = Edges.embedded(node.const_value).map(&:last)
      each_needed(needed) { |position| paths[position].reduce(grad) { |part, index| op(:index, part, index) } }
    end
  end
end
