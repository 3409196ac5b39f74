# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Activation functions, on `TensorStream.nn`.
    module Activations
      GELU_SCALE = 2 * Math.sqrt(2 / Math::PI)
      GELU_CUBIC = 0.044715
      SELU_SCALE = 1.0507009873554805
      SELU_ALPHA = 1.6732632423543772
      private_constant :GELU_SCALE, :GELU_CUBIC, :SELU_SCALE, :SELU_ALPHA

      # `log(1 + exp(x))`, without overflow.
      # @return [TensorStream::Tensor]
      def softplus(x, name:) = _op(:softplus, Arguments.new(:softplus).float(x), name: name)

      Inference.elementwise :softplus
      Gradients.define_widened(:softplus) { |node, grad| [mul(grad, op(:sigmoid, node.inputs[0]))] }

      # `x` where it is positive, and `exp(x) - 1` elsewhere.
      # @return [TensorStream::Tensor]
      def elu(x, name:) = _op(:elu, Arguments.new(:elu).float(x), name: name)

      Inference.elementwise :elu
      Gradients.define_widened(:elu) { |node, grad| [mul(grad, op(:exp, op(:min, node.inputs[0], constant(0, like: node))))] }

      # {#elu}, scaled so that a layer keeps a mean of 0 and a variance of 1.
      # @return [TensorStream::Tensor]
      def selu(x, name:)
        Composite.build(:selu, name) do |check|
          HalfPrecision.compute(check.float(x)) { |input| _op(:where, input < 0, _op(:elu, input) * SELU_ALPHA, input) * SELU_SCALE }
        end
      end

      # `matmul(x, weights) + biases`.
      # @return [TensorStream::Tensor]
      def xw_plus_b(x, weights, biases, name:) = TF.nn.bias_add(TF.matmul(x, weights), biases, name:)

      # `x` times the standard normal probability of a value below `x`.
      # @param approximate [Boolean] use the formula with `tanh`, as GPT-2 does
      # @return [TensorStream::Tensor]
      def gelu(x, approximate:, name:)
        _op(:gelu, Arguments.new(:gelu).float(x), approximate: approximate ? true : false, name: name)
      end

      Inference.elementwise :gelu
      Gradients.define_widened :gelu do |node, grad|
        x = node.inputs[0]
        next [mul(grad, op(:gelu_slope, x))] unless node.options[:approximate]

        squared = square(x)
        below = op(:sigmoid, mul(x, add(mul(squared, GELU_SCALE * GELU_CUBIC), GELU_SCALE)))
        density = mul(mul(below, sub(1, below)), add(mul(squared, 3 * GELU_SCALE * GELU_CUBIC), GELU_SCALE))
        [mul(grad, add(below, mul(x, density)))]
      end

      Inference.elementwise :gelu_slope
      Gradients.define_widened :gelu_slope do |node, grad|
        squared = square(node.inputs[0])
        [mul(grad, mul(mul(op(:exp, mul(squared, -0.5)), 1 / Math.sqrt(2 * Math::PI)), sub(2, squared)))]
      end

      # `x * sigmoid(x)`.
      # @return [TensorStream::Tensor]
      def silu(x, name:)
        Composite.build(:silu, name) do |check|
          HalfPrecision.compute(check.float(x)) { |input| input * _op(:sigmoid, input) }
        end
      end

      # `x` where it is positive, and `alpha * x` elsewhere.
      # @param alpha [Numeric, TensorStream::Tensor] the slope
      # @return [TensorStream::Tensor]
      def leaky_relu(x, alpha:, name:)
        Composite.build(:leaky_relu, name) do |check|
          HalfPrecision.compute(check.float(x), alpha) do |input, factor|
            _op(:where, input > 0, input, input * check.float(factor, "alpha", like: input))
          end
        end
      end

      # Only imported models use it.
      Inference.elementwise :hard_swish
      Gradients.define_widened :hard_swish do |node, grad|
        x = node.inputs[0]
        [where(greater(x, -3), where(less(x, 3), mul(grad, add(div(x, 3), 0.5)), grad), 0)]
      end

      Inference.define(:sigmoid, :tanh, :relu6, shape_inputs: 1) { |op| op.dims(0) }
      Inference.define(:tanh_grad) { |op| op.dims(0) }
      Inference.elementwise :sigmoid_grad

      Gradients.define(:relu6) { |node, grad| [where(op(:logical_and, greater(node, 0), less(node, 6)), grad, 0)] }
      Gradients.define_widened(:tanh) { |node, grad| [mul(grad, sub(1, square(node)))] }
      Gradients.define_widened(:tanh_grad) { |node, grad| [mul(mul(grad, node), mul(op(:tanh, node.inputs[0]), -2))] }
      Gradients.define_widened(:sigmoid) { |node, grad| [mul(mul(grad, node), sub(1, node))] }
      Gradients.define_widened :sigmoid_grad do |node, grad, needed|
        x = node.inputs[0]
        broadcasting(node, needed) do |position|
          position.zero? ? mul(mul(grad, node), sub(1, mul(op(:sigmoid, x), 2))) : op(:sigmoid_grad, x, grad)
        end
      end
    end
  end
end
