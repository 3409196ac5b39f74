# frozen_string_literal: true

module TensorStreamRs
  module Inference
    define :const do |op|
      dims = []
      value = op.options[:value]
      while value.is_a?(Array)
        dims << value.size
        value = value.first
      end
      value = value.op if value.is_a?(TensorStream::Tensor)
      inner = value.respond_to?(:shape) ? value.shape : []
      dims + (inner.is_a?(Array) ? inner : op.dims_of(value) || throw(:unknown))
    end

    define(:placeholder, :variable, :variable_v2) { |op| op.declared(op.options[:shape]) }

    # An initializer has no shape input, and is told its variable's shape in an option.
    generated = ->(op) { op.inputs[0] ? op.shape(0) : Dims.from(op.options[:shape]) }

    define(
      :zeros, :ones, :random_uniform, :random_standard_normal, :truncated_normal, :glorot_uniform,
      type: ->(op) { op.options[:dtype] || op.options[:data_type] }, &generated
    )

    define(:fill) { |op| generated.call(op) unless op.dims?(1)&.any? }

    define(:eye) { |op| Dims.from([op.value?(0), op.value?(1)]) }

    define :range, type: ->(op) { op.options[:dtype] || op.promoted } do |op|
      first, last, step = Array.new(3) { |position| op.value?(position) }
      next [nil] unless [first, last, step].all?(Integer) && step != 0
      # A limit of 0 usually means that the start is the limit.
      next [((0...first).step(step).size if first >= 0 && step.positive?)] if last.zero? && !op.options[:bounded]

      [(first...last).step(step).size]
    end

    index_type = ->(op) { op.options[:out_type] || :int32 }

    define(:rank, :size, type: index_type) { [] }

    define(:shape, type: index_type) { |op| [op.dims?(0)&.size] }

    define(:shape_n, outputs: true, type: index_type) { |op| [op.dims?(op.output)&.size] }

    define(:broadcast_gradient_args, outputs: true, type: :int32) { [nil] }

    define :decode_png, :decode_jpg do |op|
      height, width = Dims.from(op.options[:new_shape]) if op.operation == :decode_png
      [height, width, Dims.from(op.options[:channels])&.first&.nonzero?]
    end

    define(:encode_png, type: :string) { [] }

    define(
      :assign, :apply_adadelta, :apply_adagrad, :apply_adam, :apply_centered_rms_prop, :apply_gradient_descent,
      :apply_momentum, :apply_rms_prop
    ) { |op| op.dims(0) }

    # These give no tensor, or one whose shape their inputs do not settle.
    define :assert_equal, :assign_add, :assign_sub, :broadcast_transform, :flow_group, :no_op, :truncate,
      :restore_ts, :restore_v2, :save_ts, :save_v2

    define :case, type: ->(op) { op.promoted(1..) } do |op|
      Dims.either((1...op.inputs.size).select { |position| op.inputs[position] }.map { |position| op.dims(position) })
    end

    define(:cond) { |op| Dims.either([op.dims(-2), op.dims(-1)]) }

    define(:case_grad) { |op| Dims.either([op.dims(2), op.dims(3)]) }

    define :where, :select, type: ->(op) { op.promoted(1..) } do |op|
      next unless op.inputs[1]

      values = op.broadcast(1..2)
      picks_rows = op.dims(0).size == 1 && values.size > 1
      picks_rows ? Dims.with(values, 0, Dims.broadcast(values.first(1), op.dims(0)).first) : Dims.broadcast(values, op.dims(0))
    end
  end
end
