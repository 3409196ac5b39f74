# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # TensorStream's indexing and slices.
    # @api private
    module Slicing
      Inference.define(:index, routing: true) { |op| op.dims(0).drop(1) if op.dims(1).empty? && !op.dims(0).empty? }
      Gradients::Edges.define(:index) { |node| [Gradients::Edges.producer(node) || node.inputs[0]] }
      Gradients.define :index do |node, grad|
        x, index = node.inputs
        from_start = index.const_value.is_a?(Integer) && index.const_value >= 0
        [scatter(grad, from_start ? index : mod(index, length(x, 0)), x)]
      end

      Inference.define :slice do |op|
        starts, sizes = [op.value?(1), op.value?(:size)].map { |list| list if list.is_a?(Array) && list.none?(Array) }
        op.dims(0).each_with_index.map do |length, axis|
          next unless sizes
          next length if axis >= sizes.size
          next Inference::Dims.from([sizes[axis]])&.first unless sizes[axis] == -1

          start = starts&.at(axis)
          length - start if length && start&.between?(0, length)
        end
      end
      Gradients.define(:slice) { |node, grad| [pad_to(grad, node.inputs[0], node.inputs[1])] }

      Inference.define :truncate
      Gradients.define(:truncate) { |node, grad| [pad_to(grad, node.inputs[0])] }

      Inference.define :strided_slice do |op|
        starts, ends = op.list(1), op.list(2)
        steps = op.inputs[3] ? op.list(3) : starts.map { 1 }
        dims = op.dims(0)
        axes = op.options[:axis] ? op.list(:axis) : starts.each_index.to_a
        next Array.new(dims.size) unless axes.all?

        dims.each_with_index.map do |length, axis|
          at = axes.index(axis) || axes.index(axis - dims.size) or next length
          bounds = [starts[at], ends[at], steps[at]]
          Inference::Dims.stride(length, bounds[0], bounds[1], bounds[2]).size if length && bounds.all?
        end
      end
      Gradients.define :strided_slice do |node, grad|
        x, first, last, strides = node.inputs
        [op(:strided_slice_grad, shape(x), first, last, strides, grad, **settings(node))]
      end

      Inference.define(:strided_slice_grad, type: ->(op) { op.type(4) }) { |op| op.shape(0) }
      Gradients.define :strided_slice_grad do |node, grad|
        _, first, last, strides = node.inputs
        [nil, nil, nil, nil, op(:strided_slice, grad, first, last, strides, **settings(node))]
      end
    end
  end
end
