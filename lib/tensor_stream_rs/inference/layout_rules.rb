# frozen_string_literal: true

module TensorStreamRs
  module Inference
    define :reshape do |op|
      wanted = op.list(1)
      next op.shape(1) unless wanted.count(-1) == 1

      total = op.dims?(0)&.then { |dims| Dims.product(dims) }
      rest = Dims.product(wanted - [-1])
      Dims.from(wanted.map { |length| (length == -1 && total && rest&.positive?) ? total / rest : length })
    end

    define :expand_dims do |op|
      dims = op.dims(0)
      dims.dup.insert(Dims.axis(op.inputs[1] ? op.integer(1) : 0, dims.size + 1), 1)
    end

    define :squeeze do |op|
      dims = op.dims(0)
      axes = op.options[:axis] ? op.list(:axis) : []
      next Dims.reduce(dims, axes, false) unless axes.empty?

      dims - [1] if dims.all?
    end

    define :transpose do |op|
      next op.dims(0).reverse unless op.inputs[1]

      dims = op.dims?(0)
      op.list(1).map { |axis| dims[Dims.axis(axis, dims.size)] if axis && dims }
    end

    define :stack, type: Types::PROMOTED do |op|
      dims = Dims.merge(op.inputs.each_index.filter_map { |position| op.dims?(position) })
      dims.dup.insert(Dims.axis(op.options[:axis] || 0, dims.size + 1), op.inputs.size)
    end

    define(:unstack, outputs: true) { |op| Dims.reduce(op.dims(0), [op.options[:axis] || 0], false) }

    joined = lambda do |op, axis, positions|
      parts = op.inputs.each_index.to_a[positions].map { |position| op.dims?(position) }
      dims = Dims.merge(parts.compact.map { |part| Dims.with(part, axis, nil) })
      Dims.with(dims, axis, Dims.sum(parts.map { |part| part&.at(axis) }))
    end

    define(:concat, type: ->(op) { op.promoted(1..) }) { |op| joined.call(op, op.integer(0), 1..) }

    # TensorFlow puts the axis last, and TensorStream first.
    define :concat_v2, type: ->(op) { op.type((op.dims?(0) == []) ? 1 : 0) } do |op|
      (op.dims?(0) == []) ? joined.call(op, op.integer(0), 1..) : joined.call(op, op.integer(-1), ...-1)
    end

    define :split, outputs: true do |op|
      dims = op.dims(0)
      axis = Dims.axis(op.integer(2), dims.size)
      sizes = op.value?(1)
      length = sizes.is_a?(Array) ? sizes[op.output] : (dims[axis]&.div(sizes) if sizes&.positive?)
      Dims.from(Dims.with(dims, axis, length))
    end

    # Tiling by 0 gives [] at any rank under :ruby numerics, so not even the rank is known without the multiples.
    define :tile do |op|
      multiples = op.list(1)
      next unless multiples.all? { |multiple| multiple&.positive? }

      dims = op.dims?(0) || Array.new(multiples.size)
      dims.zip(multiples).map { |lengths| Dims.product(lengths) } if dims.size == multiples.size
    end

    define :pad do |op|
      paddings = op.value?(1)
      op.dims(0).each_with_index.map do |length, axis|
        margins = paddings[axis] if paddings.is_a?(Array)
        Dims.sum([length, *margins]) if margins.is_a?(Array) && margins.none?(Array)
      end
    end
  end
end
