# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Activation functions, on `TensorStream.nn`.
    module Activations
      # The approximate GELU is x * sigmoid(GELU_SCALE * (x + GELU_CUBIC * x³)).
      GELU_SCALE = 2 * Math.sqrt(2 / Math::PI)
      GELU_CUBIC = 0.044715
      SELU_SCALE = 1.0507009873554805
      SELU_ALPHA = 1.6732632423543772
      private_constant :GELU_SCALE, :GELU_CUBIC, :SELU_SCALE, :SELU_ALPHA

      # `log(1 + exp(x))`, without overflow.
      # @return [TensorStream::Tensor]
      def softplus(x, name:)
        _op(:softplus, Arguments.new(:softplus).float(x), name:)
      end

      Inference.elementwise :softplus
      Gradients.define_widened :softplus do |node, grad|
        x = node.inputs[0]
        [mul(grad, op(:sigmoid, x))]
      end

      # `x` where it is positive, and `exp(x) - 1` elsewhere.
      # @return [TensorStream::Tensor]
      def elu(x, name:)
        _op(:elu, Arguments.new(:elu).float(x), name:)
      end

      Inference.elementwise :elu

      # elu'(x) = exp(min(x, 0))
      Gradients.define_widened :elu do |node, grad|
        x = node.inputs[0]
        negative_part = op(:min, x, constant(0, like: node))
        [mul(grad, op(:exp, negative_part))]
      end

      # {#elu}, scaled so that a layer keeps a mean of 0 and a variance of 1.
      # @return [TensorStream::Tensor]
      def selu(x, name:)
        Composite.build(:selu, name) do |check|
          HalfPrecision.compute(check.float(x)) do |input|
            unscaled = _op(:where, input < 0, _op(:elu, input) * SELU_ALPHA, input)
            unscaled * SELU_SCALE
          end
        end
      end

      # `matmul(x, weights) + biases`.
      # @return [TensorStream::Tensor]
      def xw_plus_b(x, weights, biases, name:)
        TF.nn.bias_add(TF.matmul(x, weights), biases, name:)
      end

      # `x` times the standard normal probability of a value below `x`.
      # @param approximate [Boolean] use the formula with `tanh`, as GPT-2 does
      # @return [TensorStream::Tensor]
      def gelu(x, approximate:, name:)
        _op(:gelu, Arguments.new(:gelu).float(x), approximate: !!approximate, name:)
      end

      Inference.elementwise :gelu

      # gelu(x) = x * cdf(x), so gelu'(x) = cdf(x) + x * pdf(x). For the exact cdf, that is the op `gelu_slope`.
      Gradients.define_widened :gelu do |node, grad|
        x = node.inputs[0]
        next [mul(grad, op(:gelu_slope, x))] unless node.options[:approximate]

        # Here cdf(x) = sigmoid(u), where u is a cubic in x.
        x_squared = square(x)
        u = mul(x, add(mul(x_squared, GELU_SCALE * GELU_CUBIC), GELU_SCALE))
        cdf = op(:sigmoid, u)
        sigmoid_slope = mul(cdf, sub(1, cdf))
        u_slope = add(mul(x_squared, 3 * GELU_SCALE * GELU_CUBIC), GELU_SCALE)
        pdf = mul(sigmoid_slope, u_slope)
        [mul(grad, add(cdf, mul(x, pdf)))]
      end

      Inference.elementwise :gelu_slope

      # gelu''(x) = pdf(x) * (2 - x²)
      Gradients.define_widened :gelu_slope do |node, grad|
        x_squared = square(node.inputs[0])
        bell = op(:exp, mul(x_squared, -0.5))
        pdf = mul(bell, 1 / Math.sqrt(2 * Math::PI))
        [mul(grad, mul(pdf, sub(2, x_squared)))]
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
          HalfPrecision.compute(check.float(x), alpha) do |input, slope|
            positive = input > 0
            leaked = input * check.float(slope, "alpha", like: input)
            _op(:where, positive, input, leaked)
          end
        end
      end

      # Only imported models use it.
      Inference.elementwise :hard_swish

      # The slope is 0 up to -3, x / 3 + 0.5 up to 3, and 1 from there on.
      Gradients.define_widened :hard_swish do |node, grad|
        x = node.inputs[0]
        above_minus_three = greater(x, -3)
        below_three = less(x, 3)
        curved = mul(grad, add(div(x, 3), 0.5))
        [where(above_minus_three, where(below_three, curved, grad), 0)]
      end

      # TensorStream's own activations.
      Inference.define(:sigmoid, :tanh, :relu6, shape_inputs: 1) { |op| op.dims(0) }

      Gradients.define :relu6 do |y, grad|
        unclipped = op(:logical_and, greater(y, 0), less(y, 6))
        [where(unclipped, grad, 0)]
      end

      # y' = 1 - y²
      Gradients.define_widened :tanh do |y, grad|
        [mul(grad, sub(1, square(y)))]
      end

      # y' = y * (1 - y)
      Gradients.define_widened :sigmoid do |y, grad|
        [mul(mul(grad, y), sub(1, y))]
      end

      Inference.define(:tanh_grad) { |op| op.dims(0) }

      # y = 1 - tanh(x)², so y' = y * -2 * tanh(x).
      Gradients.define_widened :tanh_grad do |y, grad|
        x = y.inputs[0]
        [mul(mul(grad, y), mul(op(:tanh, x), -2))]
      end

      Inference.elementwise :sigmoid_grad

      # y = upstream * sigmoid'(x), so dy/dx = y * (1 - 2 * sigmoid(x)) and dy/dupstream = sigmoid'(x).
      Gradients.define_widened :sigmoid_grad do |y, grad, needed|
        x = y.inputs[0]
        broadcasting(y, needed) do |position|
          if position.zero?
            mul(mul(grad, y), sub(1, mul(op(:sigmoid, x), 2)))
          else
            op(:sigmoid_grad, x, grad)
          end
        end
      end
    end
  end
end
