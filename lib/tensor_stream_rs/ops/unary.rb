# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # The rules of TensorStream's own functions of one tensor, whose results have their input's shape.
    # In each gradient rule, `y` is the node and `x` its input.
    # @api private
    module Unary
      Inference.define(
        :abs, :cast, :cos, :exp, :log, :log1p, :neg, :negate, :reciprocal, :rsqrt, :sign, :sin, :sqrt, :square,
        shape_inputs: 1
      ) { |op| op.dims(0) }
      Inference.define(:acos, :asin, :atan, :ceil, :floor, :round, :tan, :check_numerics) { |op| op.dims(0) }

      Gradients.non_differentiable :floor, :ceil, :round, :sign

      Gradients.define(:neg, :negate) { |_, grad| [negate(grad)] }

      # These slopes follow from the result alone.
      Gradients.define_widened(:sqrt) { |y, grad| [div(grad, mul(y, 2))] }
      Gradients.define_widened(:reciprocal) { |y, grad| [negate(mul(grad, square(y)))] }
      Gradients.define_widened(:exp) { |y, grad| [mul(grad, y)] }
      Gradients.define_widened(:tan) { |y, grad| [mul(grad, add(square(y), 1))] }
      Gradients.define_widened(:rsqrt) { |y, grad| [op(:rsqrt_grad, y, grad)] }

      Gradients.define :abs do |y, grad|
        x = y.inputs[0]
        [mul(grad, op(:sign, x))]
      end

      Gradients.define_widened :square do |y, grad|
        x = y.inputs[0]
        [mul(grad, mul(x, 2))]
      end

      Gradients.define :log do |y, grad|
        x = y.inputs[0]
        [div(grad, x)]
      end

      Gradients.define_widened :log1p do |y, grad|
        x = y.inputs[0]
        [div(grad, add(x, 1))]
      end

      Gradients.define_widened :sin do |y, grad|
        x = y.inputs[0]
        [mul(grad, op(:cos, x))]
      end

      Gradients.define_widened :cos do |y, grad|
        x = y.inputs[0]
        [negate(mul(grad, op(:sin, x)))]
      end

      # y' = 1 / √(1 - x²)
      Gradients.define_widened :asin do |y, grad|
        x = y.inputs[0]
        root = op(:sqrt, sub(1, square(x)))
        [div(grad, root)]
      end

      # y' = -1 / √(1 - x²)
      Gradients.define_widened :acos do |y, grad|
        x = y.inputs[0]
        root = op(:sqrt, sub(1, square(x)))
        [negate(div(grad, root))]
      end

      # y' = 1 / (x² + 1)
      Gradients.define_widened :atan do |y, grad|
        x = y.inputs[0]
        [div(grad, add(square(x), 1))]
      end

      Gradients.define :check_numerics do |y, grad|
        [op(:check_numerics, grad, message: "#{y.options[:message]} (in the gradient)")]
      end

      # A cast between floats or between integers passes the gradient on. Any other is piecewise constant.
      Gradients.define :cast do |y, grad|
        from = y.inputs[0].data_type
        to = y.data_type
        same_kind = (Types.float?(from) && Types.float?(to)) || (Types.integer?(from) && Types.integer?(to))
        same_kind ? [cast(grad, from)] : []
      end

      # rsqrt_grad(y, upstream) = -0.5 * y³ * upstream
      Inference.elementwise :rsqrt_grad
      Gradients.define_widened :rsqrt_grad do |node, grad, needed|
        y, upstream = node.inputs
        broadcasting(node, needed) do |position|
          if position.zero?
            # The op itself supplies the factor -0.5, whose sign TensorStream's pinned errors change.
            scaled_grad = op(:rsqrt_grad, ones_like(y), mul(grad, upstream))
            mul(scaled_grad, mul(square(y), 3))
          else
            op(:rsqrt_grad, y, grad)
          end
        end
      end
    end
  end
end
