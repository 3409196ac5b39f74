# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    # A control dependency is a further input. The gradient waits for it too, so a failed assertion blocks training.
    define(:identity) { |node, grad| [(node.inputs.size > 1) ? op(:identity, grad, *node.inputs.drop(1)) : grad] }

    define(:print) { |_, grad| [grad] }

    # Backpropagation confines each branch's gradient to the runs that take it: see {Guards}.
    define(:case) { |_, grad, needed| [nil, *Array.new(needed.size - 1, grad)] }

    define(:cond) { |node, grad| node.options[:pred] ? [grad, grad] : [nil, grad, grad] }

    define(:case_grad) { |node, grad| [nil, nil, nil, op(:case_grad, *node.inputs.first(3), grad)] }
  end
end
