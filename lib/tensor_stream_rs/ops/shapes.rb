# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # TensorStream's ops that read a shape, or rearrange one tensor.
    # @api private
    module Shapes
      index_type = ->(op) { op.options[:out_type] || :int32 }
      Inference.define(:rank, type: index_type) { [] }
      Inference.define(:size, type: index_type) { [] }
      Inference.define(:shape, type: index_type) { |op| [op.dims?(0)&.size] }
      Inference.define(:shape_n, outputs: true, type: index_type) { |op| [op.dims?(op.output)&.size] }
      Inference.define(:broadcast_gradient_args, outputs: true, type: :int32) { [nil] }
      Gradients.non_differentiable :shape, :shape_n, :rank, :size, :broadcast_gradient_args

      Inference.define :reshape do |op|
        wanted = op.list(1)
        dims = op.dims?(0)
        if op.options[:copy_zeros]
          wanted = wanted.each_with_index.map { |length, axis| length.eql?(0) ? dims&.at(axis) : length }
        end

        total = dims && Inference::Dims.product(dims)
        given = Inference::Dims.product(wanted - [-1])
        next Inference::Dims.from(wanted) unless total && given

        fits = wanted.include?(-1) ? !given.positive? || (total % given).zero? : total == given
        op.refuse("#{total} elements do not fill shape #{wanted}") unless fits

        missing = total / given if wanted.count(-1) == 1 && given.positive?
        Inference::Dims.from(wanted.map { |length| (length == -1) ? missing : length })
      end

      Inference.define :expand_dims do |op|
        dims, axes = op.dims(0), op.inputs[1] ? op.list(1) : [0]
        rank = dims.size + axes.size
        next Array.new(rank) unless axes.all?

        added = axes.map { |axis| Inference::Dims.axis(axis, rank) }.sort
        added.each_with_object(dims.dup) { |axis, grown| grown.insert(axis, 1) } if added.uniq == added
      end

      Inference.define :squeeze do |op|
        dims = op.dims(0)
        axes = op.options[:axis] ? op.list(:axis) : []
        next dims.all? ? dims - [1] : nil if axes.empty?

        lengths = axes.compact.map { |axis| dims.fetch(axis, 0) }
        op.refuse("an axis to drop is not of length 1") unless lengths.compact.all?(1)
        Inference::Dims.reduce(dims, axes, false)
      end

      Gradients.define(:reshape, :squeeze, :expand_dims) { |node, grad| [reshape_like(grad, node.inputs[0])] }

      Inference.define(:ensure_shape) { |op| Inference::Dims.merge([op.dims?(0), op.shape(1)].compact) }
      Gradients.define(:ensure_shape) { |_, grad| [grad] }

      Inference.define :transpose do |op|
        next op.dims(0).reverse unless op.inputs[1]

        dims = op.dims?(0)
        order = op.list(1)
        op.refuse("#{order} is not an order for #{dims.size} axes") if dims && order.size != dims.size
        order.map { |axis| dims[Inference::Dims.axis(axis, dims.size)] if axis && dims }
      end
      Gradients.define :transpose do |node, grad|
        x, order = node.inputs
        [op(:transpose, grad, order && op(:invert_permutation, positive_axis(order, x)))]
      end

      Inference.define(:invert_permutation) { |op| op.dims(0) }
      Gradients.non_differentiable :invert_permutation

      Inference.define :tile do |op|
        multiples = op.list(1)
        next if multiples.any? { |multiple| multiple&.negative? }

        dims = op.dims?(0) || Array.new(multiples.size)
        dims.zip(multiples).map { |lengths| Inference::Dims.product(lengths) } if dims.size == multiples.size
      end
      Gradients.define :tile do |node, grad|
        x, multiples = node.inputs
        copies_apart = reshape(op(:stack, cast(multiples, :int32), shape(x), axis: 1), [-1])
        [sum(reshape(grad, copies_apart), range(size(copies_apart), 2))]
      end

      Inference.define :pad do |op|
        paddings = op.value?(1)
        op.dims(0).each_with_index.map do |length, axis|
          margins = paddings[axis] if paddings.is_a?(Array)
          Inference::Dims.sum([length, *margins]) if margins.is_a?(Array) && margins.none?(Array)
        end
      end
      Gradients.define :pad do |node, grad|
        x, margins = node.inputs
        mode = node.options[:mode] || "CONSTANT"
        next [scatter_elements(grad, op(:pad, positions(x), margins, mode: mode), x)] unless mode.to_s.casecmp?("CONSTANT")

        start = output(op(:transpose, cast(margins, :int32), [1, 0]), 0)
        [op(:strided_slice, grad, start, add(start, shape(x)), ones_like(start))]
      end
    end
  end
end
