# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # TensorStream's variables: declaring, reading, assigning, updating and saving them.
    # @api private
    module State
      Inference.define(:variable, :variable_v2, variable: :read, outside_loops: true) { |op| op.declared(op.options[:shape]) }
      Traits.define :variable_v2, routing: true
      Gradients.non_differentiable :variable, :variable_v2

      Inference.define :assign, variable: :assign do |op|
        dims = op.dims(0)
        name = op.options[:var_name].to_s
        declared = op.graph.variable_names[name]&.shape&.shape
        # TensorStream declares a scalar, or a length of 0, where it does not know the shape yet.
        is_settled = declared&.any? && declared.all?(1..)
        op.refuse("variable #{name} has shape #{declared}") if is_settled && !Inference::Dims.agree?(declared, dims)
        dims
      end
      Inference.define :assign_add, :assign_sub, variable: :assign
      Inference.define :scatter_update, variable: :assign, type: Inference::Types::REQUESTED
      Gradients.unsupported :assign, :assign_add, :assign_sub, :scatter_update

      {
        apply_gradient_descent: 1, apply_momentum: 2, apply_adagrad: 2, apply_adadelta: 3, apply_adam: 3, apply_adam_w: 3,
        apply_rms_prop: 3, apply_centered_rms_prop: 4
      }.each do |update, variables|
        Inference.define(update, updates: variables) { |op| op.dims(0) }
        Gradients.unsupported update
      end

      Inference.define :save_ts, :save_v2, :restore_ts, :restore_v2
      Gradients.unsupported :save_ts, :save_v2, :restore_ts, :restore_v2
    end
  end
end
