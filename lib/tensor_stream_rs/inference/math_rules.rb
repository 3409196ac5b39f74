# frozen_string_literal: true

module TensorStreamRs
  module Inference
    elementwise :add, :add_n, :sub, :mul, :div, :real_div, :floor_div, :mod, :floor_mod, :pow, :squared_difference,
      :max, :maximum, :min, :minimum, :sigmoid_grad, :rsqrt_grad

    elementwise :equal, :not_equal, :less, :less_equal, :greater, :greater_equal, :logical_and, type: :boolean

    define(
      :abs, :acos, :asin, :atan, :cast, :ceil, :check_numerics, :cos, :cumprod, :exp, :floor, :identity,
      :invert_permutation, :log, :log1p, :log_softmax, :neg, :negate, :ones_like, :print, :reciprocal, :relu6, :round,
      :rsqrt, :sigmoid, :sign, :sin, :softmax, :softmax_grad, :sqrt, :square, :stop_gradient, :tan, :tanh, :tanh_grad,
      :zeros_like, :bias_add
    ) { |op| op.dims(0) }

    define(:sum, :mean, :prod) { |op| op.reduced }

    define :argmax, :argmin, :arg_max, :arg_min, type: ->(op) { op.options[:output_type] || :int32 } do |op|
      axes = op.inputs[1] ? op.list(1) : (op.options[:dimension] && op.list(:dimension))
      Dims.reduce(op.dims(0), axes || [0], false)
    end

    define :mat_mul, type: Types::PROMOTED do |op|
      (*left, rows, _), (*right, _, columns) = %i[transpose_a transpose_b].each_with_index.map do |flag, position|
        dims = op.dims(position)
        throw :unknown if dims.size < 2
        op.options[flag] ? dims.take(dims.size - 2) + dims.last(2).reverse : dims
      end
      [*Dims.broadcast(left, right), rows, columns]
    end

    define :top_k, outputs: true, type: ->(op) { (op.output == 1) ? :int32 : op.type(0) } do |op|
      Dims.with(op.dims(0), -1, Dims.from([op.value?(1)])&.first)
    end

    define(:bias_add_grad) { |op| [op.dims?(0)&.at((op.options[:data_format] == "NCHW") ? 1 : -1)] }

    define(
      :softmax_cross_entropy_with_logits, :softmax_cross_entropy_with_logits_v2,
      :sparse_softmax_cross_entropy_with_logits, outputs: true
    ) { |op| (op.output == 1) ? op.dims(0) : op.dims(0)[...-1] }

    define :conv2d, type: Types::PROMOTED do |op|
      filter = op.dims?(1) || []
      Dims.slide(op.dims?(0) || Array.new(4), filter, filter[3], op.options)
    end

    define(:conv2d_backprop_input, type: ->(op) { op.promoted(1..) }) { |op| op.shape(0) }

    define(:conv2d_backprop_filter) { |op| op.shape(1) }
  end
end
