# frozen_string_literal: true

module TensorStreamRs
  module Inference
    define(:index) { |op| op.dims(0).drop(1) if op.dims(1).empty? && !op.dims(0).empty? }

    define :gather do |op|
      dims = op.dims(0)
      axis = Dims.axis(op.options[:axis] ? op.integer(:axis) : 0, dims.size)
      dims.take(axis) + op.dims(1) + dims.drop(axis + 1)
    end

    define(:gather_grad) { |op| op.shape(2) }

    define :slice do |op|
      starts, sizes = [op.value?(1), op.value?(:size)].map { |list| list if list.is_a?(Array) && list.none?(Array) }
      op.dims(0).each_with_index.map do |length, axis|
        next unless sizes
        next length if axis >= sizes.size
        next Dims.from([sizes[axis]])&.first unless sizes[axis] == -1

        start = starts&.at(axis)
        length - start if length && start&.between?(0, length)
      end
    end

    define :strided_slice do |op|
      starts, ends = op.list(1), op.list(2)
      steps = op.inputs[3] ? op.list(3) : starts.map { 1 }
      op.dims(0).each_with_index.map do |length, axis|
        next length if axis >= starts.size

        bounds = [starts[axis], ends[axis], steps[axis]]
        Dims.stride(length, bounds[0], bounds[1], bounds[2]).size if length && bounds.all?
      end
    end

    define(:strided_slice_grad, type: ->(op) { op.type(4) }) { |op| op.shape(0) }

    define(:setdiff1d, outputs: true, type: ->(op) { (op.output == 1) ? op.options[:index_dtype] || :int32 : op.type(0) }) { [nil] }

    define(:dynamic_partition, outputs: true) { |op| [nil, *op.dims(0).drop(op.dims(1).size)] }

    define :dynamic_stitch, :flow_dynamic_stitch, type: ->(op) { op.promoted((op.inputs.size / 2)..) } do |op|
      [nil, *op.dims(op.inputs.size / 2).drop(op.dims(0).size)]
    end
  end
end
