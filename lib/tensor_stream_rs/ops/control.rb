# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Control flow other than loops: branches, groups and control dependencies.
    module Control
      # An op that does nothing, but wait for the control dependencies around it.
      # @return [TensorStream::Tensor]
      def no_op(name:) = TF.group([], name: name || "NoOp")

      # These two pass their first input on. The other inputs of an `identity` are control dependencies, and those of a
      # `print` are what it prints, so neither gets a gradient.
      Inference.define(:identity, shape_inputs: 1, routing: true) { |op| op.dims(0) }
      Inference.define(:print) { |op| op.dims(0) }
      Gradients::Edges.define(:identity) { |node| node.inputs.first(1) }
      Gradients::Edges.define(:print) { |node| node.inputs.first(1) }
      Gradients.define(:print) { |_, grad| [grad] }

      # The gradient waits for the control dependencies too, so that a failed assertion blocks training.
      Gradients.define :identity do |node, grad|
        dependencies = node.inputs.drop(1)
        next [grad] if dependencies.empty?

        [op(:identity, grad, *dependencies)]
      end

      Inference.define(:stop_gradient, routing: true) { |op| op.dims(0) }
      Inference.define :flow_group, :no_op, routing: true, group: true
      Inference.define :assert_equal
      Gradients.non_differentiable :stop_gradient, :flow_group, :no_op, :assert_equal

      # Inputs: the predicates, the default (or nil), and a branch for each predicate.
      Inference.define :case, type: Types::PROMOTED_AFTER_FIRST, routing: true do |op|
        branches = (1...op.inputs.size).select { |position| op.inputs[position] }
        Dims.common(branches.map { |position| op.dims(position) })
      end

      # Every branch gets the gradient. {Gradients::Guards} then confines it to the runs that take that branch.
      Gradients.define :case do |_, grad, needed|
        branch_grads = Array.new(needed.size - 1, grad)
        [nil, *branch_grads]
      end

      # Inputs: the predicate, unless it is the option `pred`; then the true branch and the false one.
      Inference.define(:cond) { |op| Dims.common([op.dims(-2), op.dims(-1)]) }
      Gradients.define :cond do |node, grad|
        node.options[:pred] ? [grad, grad] : [nil, grad, grad]
      end

      # TensorStream's own gradient of a `case`. Inputs: a branch's number, the predicates, its value and a gradient.
      Inference.define(:case_grad) { |op| Dims.common([op.dims(2), op.dims(3)]) }
      Gradients.define :case_grad do |node, grad|
        [nil, nil, nil, op(:case_grad, *node.inputs.first(3), grad)]
      end
    end
  end
end
