# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # The rules of TensorStream's arithmetic and comparisons, whose operands broadcast.
    #
    # The comment on a gradient rule calls the operands x and y, and the result z. `broadcasting` asks its block for the
    # gradient of each operand by position, and sums it back to that operand's shape.
    # @api private
    module Arithmetic
      Inference.elementwise :add, :sub, :mul, :div, :real_div, :floor_div, :mod, :pow, :squared_difference,
        :max, :maximum, :min, :minimum, shape_inputs: 2
      Inference.elementwise :add_n, :floor_mod
      Gradients.non_differentiable :floor_div

      Gradients.define :add do |node, grad, needed|
        broadcasting(node, needed) { grad }
      end

      # It negates after summing, when there are fewer elements.
      Gradients.define :sub do |node, grad, needed|
        x_grad, y_grad = broadcasting(node, needed) { grad }
        [x_grad, y_grad && negate(y_grad)]
      end

      Gradients.define :add_n do |node, grad, needed|
        each_needed(needed) { |position| unbroadcast(grad, node.inputs[position]) }
      end

      # dz/dx = y, dz/dy = x
      Gradients.define_widened :mul do |node, grad, needed|
        x, y = node.inputs
        broadcasting(node, needed) { |position| position.zero? ? mul(grad, y) : mul(grad, x) }
      end

      # dz/dx = 1 / y, dz/dy = -z / y
      Gradients.define_widened :div, :real_div do |z, grad, needed|
        y = z.inputs[1]
        grad_over_y = div(grad, y)
        broadcasting(z, needed) { |position| position.zero? ? grad_over_y : negate(mul(grad_over_y, z)) }
      end

      # dz/dx = 1, dz/dy = -floor(x / y)
      Gradients.define_widened :mod, :floor_mod do |node, grad, needed|
        x, y = node.inputs
        broadcasting(node, needed) { |position| position.zero? ? grad : negate(mul(grad, floor_div(x, y))) }
      end

      # dz/dx = 2 * (x - y), dz/dy = -dz/dx
      Gradients.define_widened :squared_difference do |node, grad, needed|
        x, y = node.inputs
        x_grad = mul(mul(grad, 2), sub(x, y))
        broadcasting(node, needed) { |position| position.zero? ? x_grad : negate(x_grad) }
      end

      # dz/dx = y * x ** (y - 1), dz/dy = z * log(x)
      Gradients.define_widened :pow do |z, grad, needed|
        x, y = z.inputs
        broadcasting(z, needed) do |position|
          if position.zero?
            # A constant exponent of 0 stays 0, or the slope of x ** 0 at 0 would be 0 times infinity.
            decrement = (y.is_const && !needed[1]) ? cast(not_equal(y, 0), y.data_type) : 1
            exponent = sub(y, decrement)
            mul(mul(grad, y), pow(x, exponent))
          else
            grad_times_z = mul(grad, z)
            # Where x has no logarithm, the gradient is 0.
            positive_x = where(greater(x, 0), x, 1)
            mul(grad_times_z, op(:log, positive_x))
          end
        end
      end

      # The gradient goes to the operand that was chosen, and to x in a tie. A relu is `max(x, 0)` with a slope of 0
      # at 0, so there x does not get a tie.
      {%i[max maximum] => :greater_equal, %i[min minimum] => :less_equal}.each do |operations, comparison|
        Gradients.define(*operations) do |node, grad, needed|
          x, y = node.inputs
          x_chosen = op(node.options[:relu] ? :greater : comparison, x, y)
          broadcasting(node, needed) { |position| position.zero? ? where(x_chosen, grad, 0) : where(x_chosen, 0, grad) }
        end
      end

      comparisons = %i[equal not_equal less less_equal greater greater_equal logical_and]
      Inference.elementwise(*comparisons, type: :boolean)
      Gradients.non_differentiable(*comparisons)

      # Its result holds its two inputs, broadcast against each other. It is declared with one output, so `grad` is
      # one tensor, and each `grad[position]` builds a node.
      Inference.define :broadcast_transform
      Gradients.define :broadcast_transform do |node, grad, needed|
        each_needed(needed) { |position| grad[position] && unbroadcast(grad[position], node.inputs[position]) }
      end
    end
  end
end
