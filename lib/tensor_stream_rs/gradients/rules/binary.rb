# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    define(:add) { |node, grad, needed| broadcasting(node, needed) { grad } }

    define :sub do |node, grad, needed|
      left, right = broadcasting(node, needed) { grad }
      [left, right && negate(right)]
    end

    define(:add_n) { |node, grad, needed| each_needed(needed) { |position| unbroadcast(grad, node.inputs[position]) } }

    define(:mul) { |node, grad, needed| broadcasting(node, needed) { |position| mul(grad, node.inputs[1 - position]) } }

    define :div, :real_div do |node, grad, needed|
      scaled = div(grad, node.inputs[1])
      broadcasting(node, needed) { |position| position.zero? ? scaled : negate(mul(scaled, node)) }
    end

    define :mod, :floor_mod do |node, grad, needed|
      x, y = node.inputs
      broadcasting(node, needed) { |position| position.zero? ? grad : negate(mul(grad, floor_div(x, y))) }
    end

    define :squared_difference do |node, grad, needed|
      x, y = node.inputs
      slope = mul(mul(grad, 2), sub(x, y))
      broadcasting(node, needed) { |position| position.zero? ? slope : negate(slope) }
    end

    define :pow do |node, grad, needed|
      x, y = node.inputs
      broadcasting(node, needed) do |position|
        next mul(mul(grad, node), op(:log, where(greater(x, 0), x, 1))) if position == 1

        # A constant exponent of 0 stays 0, or the slope of x ** 0 at 0 would be 0 times infinity.
        lowered = sub(y, (y.is_const && !needed[1]) ? cast(not_equal(y, 0), y.data_type) : 1)
        mul(mul(grad, y), pow(x, lowered))
      end
    end

    # A tie goes to the first input, but for a relu's, which the engine settles by the numerics.
    {%i[max maximum] => :greater_equal, %i[min minimum] => :less_equal}.each do |names, comparison|
      define(*names) do |node, grad, needed|
        first = op(comparison, node.inputs[0], node.inputs[1], **node.options.slice(:relu))
        broadcasting(node, needed) { |position| position.zero? ? where(first, grad, 0) : where(first, 0, grad) }
      end
    end

    define :where, :select do |node, grad, needed|
      mask, chosen, other = node.inputs
      zeros = zeros_like(grad)
      [nil, (unbroadcast(where(mask, grad, zeros), chosen) if needed[1]), (unbroadcast(where(mask, zeros, grad), other) if needed[2])]
    end

    define :sigmoid_grad do |node, grad, needed|
      x = node.inputs[0]
      broadcasting(node, needed) do |position|
        position.zero? ? mul(mul(grad, node), sub(1, mul(op(:sigmoid, x), 2))) : op(:sigmoid_grad, x, grad)
      end
    end

    define :rsqrt_grad do |node, grad, needed|
      y, upstream = node.inputs
      broadcasting(node, needed) do |position|
        position.zero? ? mul(op(:rsqrt_grad, ones_like(y), mul(grad, upstream)), mul(square(y), 3)) : op(:rsqrt_grad, y, grad)
      end
    end

    define :broadcast_transform do |node, grads, needed|
      each_needed(needed) { |position| grads[position] && unbroadcast(grads[position], node.inputs[position]) }
    end
  end
end
