# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # TensorStream's arithmetic and comparisons of operands that broadcast.
    # @api private
    module Arithmetic
      Inference.elementwise :add, :sub, :mul, :div, :real_div, :floor_div, :mod, :pow, :squared_difference,
        :max, :maximum, :min, :minimum, shape_inputs: 2
      Inference.elementwise :add_n, :floor_mod
      Gradients.non_differentiable :floor_div

      Gradients.define(:add) { |node, grad, needed| broadcasting(node, needed) { grad } }

      Gradients.define :sub do |node, grad, needed|
        left, right = broadcasting(node, needed) { grad }
        [left, right && negate(right)]
      end

      Gradients.define(:add_n) { |node, grad, needed| each_needed(needed) { |position| unbroadcast(grad, node.inputs[position]) } }

      Gradients.define_widened(:mul) { |node, grad, needed| broadcasting(node, needed) { |position| mul(grad, node.inputs[1 - position]) } }

      Gradients.define_widened :div, :real_div do |node, grad, needed|
        scaled = div(grad, node.inputs[1])
        broadcasting(node, needed) { |position| position.zero? ? scaled : negate(mul(scaled, node)) }
      end

      Gradients.define_widened :mod, :floor_mod do |node, grad, needed|
        x, y = node.inputs
        broadcasting(node, needed) { |position| position.zero? ? grad : negate(mul(grad, floor_div(x, y))) }
      end

      Gradients.define_widened :squared_difference do |node, grad, needed|
        x, y = node.inputs
        slope = mul(mul(grad, 2), sub(x, y))
        broadcasting(node, needed) { |position| position.zero? ? slope : negate(slope) }
      end

      Gradients.define_widened :pow do |node, grad, needed|
        x, y = node.inputs
        broadcasting(node, needed) do |position|
          next mul(mul(grad, node), op(:log, where(greater(x, 0), x, 1))) if position == 1

          # A constant exponent of 0 stays 0, or the slope of x ** 0 at 0 would be 0 times infinity.
          lowered = sub(y, (y.is_const && !needed[1]) ? cast(not_equal(y, 0), y.data_type) : 1)
          mul(mul(grad, y), pow(x, lowered))
        end
      end

      # A tie goes to the first input, but for a relu's, whose slope at 0 is 0.
      {%i[max maximum] => :greater_equal, %i[min minimum] => :less_equal}.each do |names, comparison|
        Gradients.define(*names) do |node, grad, needed|
          first = op(node.options[:relu] ? :greater : comparison, node.inputs[0], node.inputs[1])
          broadcasting(node, needed) { |position| position.zero? ? where(first, grad, 0) : where(first, 0, grad) }
        end
      end

      comparisons = %i[equal not_equal less less_equal greater greater_equal logical_and]
      Inference.elementwise(*comparisons, type: :boolean)
      Gradients.non_differentiable(*comparisons)

      Inference.define :where, :select, type: ->(op) { op.promoted(1..) } do |op|
        next unless op.inputs[1]

        values = op.broadcast(1..2, "the values do not broadcast")
        picks_rows = op.dims(0).size == 1 && values.size > 1
        if picks_rows
          Inference::Dims.with(values, 0, Inference::Dims.broadcast(values.first(1), op.dims(0)).first)
        else
          Inference::Dims.broadcast(values, op.dims(0))
        end
      end
      Gradients.define :where, :select do |node, grad, needed|
        mask, chosen, other = node.inputs
        zeros = zeros_like(grad)
        [nil, (unbroadcast(where(mask, grad, zeros), chosen) if needed[1]), (unbroadcast(where(mask, zeros, grad), other) if needed[2])]
      end

      Inference.define :broadcast_transform
      Gradients.define :broadcast_transform do |node, grads, needed|
        each_needed(needed) { |position| grads[position] && unbroadcast(grads[position], node.inputs[position]) }
      end
    end
  end
end
