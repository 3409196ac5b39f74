# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # The rules of TensorStream's ops that read a tensor's shape, or rearrange its elements.
    # @api private
    module Shapes
      index_type = ->(op) { op.options[:out_type] || :int32 }
      Inference.define(:rank, :size, type: index_type) { [] }
      Inference.define(:shape, type: index_type) { |op| [op.dims?(0)&.size] }
      Inference.define(:shape_n, outputs: true, type: index_type) { |op| [op.dims?(op.output)&.size] }
      Inference.define(:broadcast_gradient_args, outputs: true, type: :int32) { [nil] }
      Gradients.non_differentiable :shape, :shape_n, :rank, :size, :broadcast_gradient_args

      # One length may be -1, which stands for whatever is left over.
      Inference.define :reshape do |op|
        wanted = op.integers(1)
        dims = op.dims?(0)
        # In ONNX's Reshape, a 0 copies the input's length.
        if op.options[:copy_zeros]
          wanted = wanted.each_with_index.map { |length, axis| length.eql?(0) ? dims&.at(axis) : length }
        end

        element_count = dims && Dims.product(dims)
        stated_count = Dims.product(wanted - [-1])
        next Dims.from(wanted) unless element_count && stated_count

        fits = if wanted.include?(-1)
          !stated_count.positive? || (element_count % stated_count).zero?
        else
          element_count == stated_count
        end
        op.refuse("#{element_count} elements do not fill shape #{wanted}") unless fits

        left_over = element_count / stated_count if wanted.count(-1) == 1 && stated_count.positive?
        Dims.from(wanted.map { |length| (length == -1) ? left_over : length })
      end

      # It may add several axes, which are numbered as in the result.
      Inference.define :expand_dims do |op|
        dims = op.dims(0)
        axes = op.inputs[1] ? op.integers(1) : [0]
        rank = dims.size + axes.size
        next Array.new(rank) unless axes.all?

        new_axes = axes.map { |axis| Dims.axis(axis, rank) }.sort
        next if new_axes.uniq.size < new_axes.size

        new_axes.each { |axis| dims = Dims.insert(dims, axis, 1) }
        dims
      end

      Inference.define :squeeze do |op|
        dims = op.dims(0)
        axes = op.options[:axis] ? op.integers(:axis) : []
        # With no axes it drops every length of 1, so every length must be known.
        next dims.all? ? dims - [1] : nil if axes.empty?

        lengths = axes.compact.map { |axis| dims.fetch(axis, 0) }
        op.refuse("an axis to drop is not of length 1") unless lengths.compact.all?(1)

        Dims.reduce(dims, axes)
      end

      Gradients.define(:reshape, :squeeze, :expand_dims) { |node, grad| [reshape_like(grad, node.inputs[0])] }

      # It passes its first input on, and raises in a run unless that has the shape in the second.
      Inference.define :ensure_shape do |op|
        Dims.merge([op.dims?(0), op.value_as_shape(1)].compact)
      end
      Gradients.define(:ensure_shape) { |_, grad| [grad] }

      Inference.define :transpose do |op|
        next op.dims(0).reverse unless op.inputs[1]

        dims = op.dims?(0)
        order = op.integers(1)
        next Array.new(order.size) unless dims

        op.refuse("#{order} is not an order for #{dims.size} axes") if order.size != dims.size
        order.map { |axis| axis && dims[Dims.axis(axis, dims.size)] }
      end

      Gradients.define :transpose do |node, grad|
        x, order = node.inputs
        inverse_order = op(:invert_permutation, positive_axis(order, x)) if order
        [op(:transpose, grad, inverse_order)]
      end

      Inference.define(:invert_permutation) { |op| op.dims(0) }
      Gradients.non_differentiable :invert_permutation

      Inference.define :tile do |op|
        multiples = op.integers(1)
        next if multiples.any? { |multiple| multiple&.negative? }

        dims = op.dims?(0) || Array.new(multiples.size)
        next unless dims.size == multiples.size

        dims.each_index.map { |axis| Dims.product([dims[axis], multiples[axis]]) }
      end

      # Reshapes the gradient to [copies, length, copies, length, ...], and sums over the copies.
      Gradients.define :tile do |node, grad|
        x, multiples = node.inputs
        pairs = op(:stack, cast(multiples, :int32), shape(x), axis: 1)
        split_shape = reshape(pairs, [-1])
        split_grad = reshape(grad, split_shape)
        copy_axes = range(size(split_shape), 2)
        [sum(split_grad, copy_axes)]
      end

      # Its second input has a pair of margins, before and after, for each axis.
      Inference.define :pad do |op|
        paddings = op.value?(1)
        op.dims(0).each_with_index.map do |length, axis|
          margins = paddings[axis] if paddings.is_a?(Array)
          Dims.sum([length, *margins]) if margins.is_a?(Array) && margins.none?(Array)
        end
      end

      Gradients.define :pad do |node, grad|
        x, margins = node.inputs
        mode = node.options[:mode] || "CONSTANT"
        if mode.to_s.casecmp?("CONSTANT")
          # Cut the margins off again.
          start = output(op(:transpose, cast(margins, :int32), [1, 0]), 0)
          limit = add(start, shape(x))
          [op(:strided_slice, grad, start, limit, ones_like(start))]
        else
          # The margins hold copies of elements. Padding the elements' positions in the same way tells of which.
          source_positions = op(:pad, positions(x), margins, mode:)
          [scatter_elements(grad, source_positions, x)]
        end
      end
    end
  end
end
