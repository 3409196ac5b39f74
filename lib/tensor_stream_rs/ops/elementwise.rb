# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Functions of each element, on `TensorStream`.
    module Elementwise
      # The error function.
      # @return [TensorStream::Tensor]
      def erf(x, name: nil) = _op(:erf, Arguments.new(:erf).float(x), name: name)

      Inference.elementwise :erf
      Gradients.define(:erf) { |node, grad| [mul(grad, mul(op(:exp, negate(square(node.inputs[0]))), 2 / Math.sqrt(Math::PI)))] }

      # @return [TensorStream::Tensor] true where `x` is NaN
      def is_nan(x, name: nil) = _op(:is_nan, Arguments.new(:is_nan).float(x), name: name)

      # @return [TensorStream::Tensor] true where `x` is neither infinite nor NaN
      def is_finite(x, name: nil) = _op(:is_finite, Arguments.new(:is_finite).float(x), name: name)

      # @return [TensorStream::Tensor] true where `x` is false
      def logical_not(x, name: nil) = _op(:logical_not, Arguments.new(:logical_not).boolean(x), name: name)

      # @return [TensorStream::Tensor] true where `x` or `y` is; they broadcast
      def logical_or(x, y, name: nil)
        check = Arguments.new(:logical_or)
        _op(:logical_or, check.boolean(x, "x"), check.boolean(y, "y"), name: name)
      end

      Inference.elementwise :is_nan, :is_finite, :logical_not, :logical_or, type: :boolean
      Gradients.non_differentiable :is_nan, :is_finite, :logical_not, :logical_or

      TensorStream.extend(self)
    end
  end
end
