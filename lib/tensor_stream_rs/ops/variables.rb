# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # The rules of TensorStream's ops that read, assign, update and save variables.
    # @api private
    module VariableOps
      Inference.define(:variable, :variable_v2, variable: :read, outside_loops: true) { |op| op.declared_shape }
      Traits.define :variable_v2, routing: true
      Gradients.non_differentiable :variable, :variable_v2

      Inference.define :assign, variable: :assign do |op|
        dims = op.dims(0)
        name = op.options[:var_name].to_s
        variable = op.graph.variable_names[name]
        declared = variable&.shape&.shape
        # TensorStream declares a scalar, or a length of 0, where it does not know the shape yet.
        fully_declared = declared&.any? && declared.all?(1..)
        op.refuse("variable #{name} has shape #{declared}") if fully_declared && !Dims.agree?(declared, dims)

        dims
      end

      Inference.define :assign_add, :assign_sub, variable: :assign
      Inference.define :scatter_update, variable: :assign, type: Types::REQUESTED
      Gradients.unsupported :assign, :assign_add, :assign_sub, :scatter_update

      # The optimizers' ops, and how many of each one's first inputs it updates: the weights, and then its slots.
      updated_input_counts = {
        apply_gradient_descent: 1,
        apply_momentum: 2,
        apply_adagrad: 2,
        apply_adadelta: 3,
        apply_adam: 3,
        apply_adam_w: 3,
        apply_rms_prop: 3,
        apply_centered_rms_prop: 4
      }
      updated_input_counts.each do |operation, count|
        Inference.define(operation, updates: count) { |op| op.dims(0) }
        Gradients.unsupported operation
      end

      Inference.define :save_ts, :save_v2, :restore_ts, :restore_v2
      Gradients.unsupported :save_ts, :save_v2, :restore_ts, :restore_v2
    end
  end
end
