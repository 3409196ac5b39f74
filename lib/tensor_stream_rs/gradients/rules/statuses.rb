# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    # Sources.
    non_differentiable :placeholder, :variable_v2, :variable, :zeros, :ones, :eye, :range,
      :random_uniform, :random_standard_normal, :truncated_normal, :glorot_uniform

    # Piecewise constant.
    non_differentiable :floor, :ceil, :round, :sign, :floor_div, :argmax, :argmin, :arg_max, :arg_min, :invert_permutation,
      :equal, :not_equal, :less, :less_equal, :greater, :greater_equal, :logical_and

    # These use only shapes.
    non_differentiable :shape, :shape_n, :rank, :size, :zeros_like, :ones_like, :broadcast_gradient_args

    # These order or check other ops, and give no value of their own.
    non_differentiable :no_op, :flow_group, :assert_equal

    non_differentiable :stop_gradient

    # State and files.
    unsupported :assign, :assign_add, :assign_sub, :apply_adadelta, :apply_adagrad, :apply_adam, :apply_centered_rms_prop,
      :apply_gradient_descent, :apply_momentum, :apply_rms_prop,
      :save_ts, :restore_ts, :save_v2, :restore_v2, :decode_jpg, :decode_png, :encode_png
  end
end
