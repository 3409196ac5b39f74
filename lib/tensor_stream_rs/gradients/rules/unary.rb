# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    define(:neg, :negate) { |_, grad| [negate(grad)] }
    define(:abs) { |node, grad| [mul(grad, op(:sign, node.inputs[0]))] }
    define(:square) { |node, grad| [mul(grad, mul(node.inputs[0], 2))] }
    define(:sqrt) { |node, grad| [div(grad, mul(node, 2))] }
    define(:reciprocal) { |node, grad| [negate(mul(grad, square(node)))] }
    define(:exp) { |node, grad| [mul(grad, node)] }
    define(:log) { |node, grad| [div(grad, node.inputs[0])] }
    define(:log1p) { |node, grad| [div(grad, add(node.inputs[0], 1))] }

    define(:sin) { |node, grad| [mul(grad, op(:cos, node.inputs[0]))] }
    define(:cos) { |node, grad| [negate(mul(grad, op(:sin, node.inputs[0])))] }
    define(:tan) { |node, grad| [mul(grad, add(square(node), 1))] }
    define(:asin) { |node, grad| [div(grad, op(:sqrt, sub(1, square(node.inputs[0]))))] }
    define(:acos) { |node, grad| [negate(div(grad, op(:sqrt, sub(1, square(node.inputs[0])))))] }
    define(:atan) { |node, grad| [div(grad, add(square(node.inputs[0]), 1))] }

    define(:tanh) { |node, grad| [mul(grad, sub(1, square(node)))] }
    define(:tanh_grad) { |node, grad| [mul(mul(grad, node), mul(op(:tanh, node.inputs[0]), -2))] }
    define(:sigmoid) { |node, grad| [mul(mul(grad, node), sub(1, node))] }
    define(:relu6) { |node, grad| [where(op(:logical_and, greater(node, 0), less(node, 6)), grad, 0)] }

    # The sign, which :ruby numerics gets wrong on purpose, is left to the op.
    define(:rsqrt) { |node, grad| [op(:rsqrt_grad, node, grad)] }

    # A cast to or from an integer is piecewise constant, unless both sides are integers.
    define :cast do |node, grad|
      types = [node, node.inputs[0]].map(&:data_type)
      alike = types.all? { |type| Inference::Types.float?(type) } || types.all? { |type| Inference::Types.integer?(type) }
      alike ? [cast(grad, types[1])] : []
    end

    define :check_numerics do |node, grad|
      [op(:check_numerics, grad, message: "#{node.options[:message]} (in the gradient)")]
    end
  end
end
