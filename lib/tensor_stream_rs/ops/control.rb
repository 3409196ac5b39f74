# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Branches, groups and ops that order others.
    module Control
      # An op that does nothing, but wait for the control dependencies around it.
      # @return [TensorStream::Tensor]
      def no_op(name:) = TF.group([], name: name || "NoOp")

      Inference.define(:identity, shape_inputs: 1, routing: true) { |op| op.dims(0) }
      Inference.define(:print) { |op| op.dims(0) }
      # Their further inputs only order or describe them.
      %i[identity print].each { |op| Gradients::Edges.define(op) { |node| node.inputs.first(1) } }

      # A control dependency is a further input. The gradient waits for it too, so a failed assertion blocks training.
      Gradients.define(:identity) { |node, grad| [(node.inputs.size > 1) ? op(:identity, grad, *node.inputs.drop(1)) : grad] }
      Gradients.define(:print) { |_, grad| [grad] }

      Inference.define(:stop_gradient, routing: true) { |op| op.dims(0) }
      Inference.define :flow_group, :no_op, routing: true, group: true
      Inference.define :assert_equal
      Gradients.non_differentiable :stop_gradient, :flow_group, :no_op, :assert_equal

      Inference.define :case, type: ->(op) { op.promoted(1..) }, routing: true do |op|
        Inference::Dims.either((1...op.inputs.size).select { |position| op.inputs[position] }.map { |position| op.dims(position) })
      end
      Inference.define(:cond) { |op| Inference::Dims.either([op.dims(-2), op.dims(-1)]) }
      Inference.define(:case_grad) { |op| Inference::Dims.either([op.dims(2), op.dims(3)]) }

      # Backpropagation confines each branch's gradient to the runs that take it: see {Gradients::Guards}.
      Gradients.define(:case) { |_, grad, needed| [nil, *Array.new(needed.size - 1, grad)] }
      Gradients.define(:cond) { |node, grad| node.options[:pred] ? [grad, grad] : [nil, grad, grad] }
      Gradients.define(:case_grad) { |node, grad| [nil, nil, nil, op(:case_grad, *node.inputs.first(3), grad)] }
    end
  end
end
