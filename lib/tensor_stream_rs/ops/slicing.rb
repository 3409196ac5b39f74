# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # The rules of TensorStream's indexing and slices.
    # @api private
    module Slicing
      # `x[i]`. The same op reads one output of an op that has several, and then that op's rules apply.
      Inference.define :index, routing: true do |op|
        scalar_index = op.dims(1).empty?
        op.dims(0).drop(1) if scalar_index && !op.dims(0).empty?
      end

      Gradients::Edges.define(:index) { |node| [Gradients::Edges.producer(node) || node.inputs[0]] }
      Gradients.define :index do |node, grad|
        x, index = node.inputs
        known_index = index.const_value
        counts_from_start = known_index.is_a?(Integer) && known_index >= 0
        row = counts_from_start ? index : mod(index, length(x, 0))
        [scatter(grad, row, x)]
      end

      # The starts are an input and the sizes an option. A size of -1, or none, means the rest of the axis.
      Inference.define :slice do |op|
        starts = flat_list(op.value?(1))
        sizes = flat_list(op.value?(:size))
        op.dims(0).each_with_index.map do |length, axis|
          next unless sizes
          next length if axis >= sizes.size
          next Dims.valid_length(sizes[axis]) unless sizes[axis] == -1

          start = starts&.at(axis)
          length - start if length && start&.between?(0, length)
        end
      end

      # `value` if it is a vector, and otherwise nil.
      def self.flat_list(value)
        value if value.is_a?(Array) && value.none?(Array)
      end

      Gradients.define :slice do |node, grad|
        x, start = node.inputs
        [pad_to(grad, x, start)]
      end

      # It keeps the first elements along each axis.
      Inference.define :truncate
      Gradients.define(:truncate) { |node, grad| [pad_to(grad, node.inputs[0])] }

      # The starts, limits and steps apply to the axes in the option `axis`, or else to the first axes.
      Inference.define :strided_slice do |op|
        starts = op.integers(1)
        limits = op.integers(2)
        steps = op.inputs[3] ? op.integers(3) : starts.map { 1 }
        dims = op.dims(0)
        axes = op.options[:axis] ? op.integers(:axis) : starts.each_index.to_a
        next Array.new(dims.size) unless axes.all?

        dims.each_with_index.map do |length, axis|
          entry = axes.index(axis) || axes.index(axis - dims.size)
          next length unless entry

          start = starts[entry]
          limit = limits[entry]
          step = steps[entry]
          Dims.stride(length, start, limit, step).size.to_i if length && start && limit && step
        end
      end

      Gradients.define :strided_slice do |node, grad|
        x, starts, limits, steps = node.inputs
        [op(:strided_slice_grad, shape(x), starts, limits, steps, grad, **settings(node))]
      end

      # Zeros of the shape in its first input, with its last input written to that slice of them.
      Inference.define(:strided_slice_grad, type: ->(op) { op.type(4) }) { |op| op.value_as_shape(0) }
      Gradients.define :strided_slice_grad do |node, grad|
        _shape, starts, limits, steps = node.inputs
        [nil, nil, nil, nil, op(:strided_slice, grad, starts, limits, steps, **settings(node))]
      end
    end
  end
end
