# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Activation functions, on `TensorStream.nn`.
    module Activations
      GELU_SCALE = 2 * Math.sqrt(2 / Math::PI)
      GELU_CUBIC = 0.044715
      private_constant :GELU_SCALE, :GELU_CUBIC

      # `log(1 + exp(x))`, without overflow.
      # @return [TensorStream::Tensor]
      def softplus(x, name: nil) = _op(:softplus, Arguments.new(:softplus).float(x), name: name)

      Inference.elementwise :softplus
      Gradients.define(:softplus) { |node, grad| [mul(grad, op(:sigmoid, node.inputs[0]))] }

      # `x` where it is positive, and `exp(x) - 1` elsewhere.
      # @return [TensorStream::Tensor]
      def elu(x, name: nil) = _op(:elu, Arguments.new(:elu).float(x), name: name)

      Inference.elementwise :elu
      Gradients.define(:elu) { |node, grad| [mul(grad, op(:exp, op(:min, node.inputs[0], constant(0, like: node))))] }

      # `x` times the standard normal probability of a value below `x`.
      # @param approximate [Boolean] use the formula with `tanh`, as GPT-2 does
      # @return [TensorStream::Tensor]
      def gelu(x, approximate: false, name: nil)
        _op(:gelu, Arguments.new(:gelu).float(x), approximate: approximate ? true : false, name: name)
      end

      Inference.elementwise :gelu
      Gradients.define :gelu do |node, grad|
        x = node.inputs[0]
        squared = square(x)
        if node.options[:approximate]
          below = op(:sigmoid, mul(x, add(mul(squared, GELU_SCALE * GELU_CUBIC), GELU_SCALE)))
          density = mul(mul(below, sub(1, below)), add(mul(squared, 3 * GELU_SCALE * GELU_CUBIC), GELU_SCALE))
        else
          below = add(mul(op(:erf, mul(x, Math.sqrt(0.5))), 0.5), 0.5)
          density = mul(op(:exp, mul(squared, -0.5)), 1 / Math.sqrt(2 * Math::PI))
        end
        [mul(grad, add(below, mul(x, density)))]
      end

      # `x * sigmoid(x)`.
      # @return [TensorStream::Tensor]
      def silu(x, name: nil)
        Composite.build(:silu, name) do |check|
          HalfPrecision.compute(check.float(x)) { |input| input * _op(:sigmoid, input) }
        end
      end

      # `x` where it is positive, and `alpha * x` elsewhere.
      # @param alpha [Numeric, TensorStream::Tensor] the slope, which may also be given by position
      # @return [TensorStream::Tensor]
      def leaky_relu(x, slope = 0.2, alpha: slope, name: nil)
        Composite.build(:leaky_relu, name) do |check|
          HalfPrecision.compute(check.float(x), alpha) do |input, factor|
            _op(:where, input > 0, input, input * check.float(factor, "alpha", like: input))
          end
        end
      end

      TensorStream::NN.extend(self)
    end
  end
end
