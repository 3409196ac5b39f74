# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Functions of each element, on `TensorStream`. The rules of those that TensorStream has already are in unary.rb.
    module Elementwise
      # The error function.
      # @return [TensorStream::Tensor]
      def erf(x, name:)
        _op(:erf, Arguments.new(:erf).float(x), name:)
      end

      Inference.elementwise :erf

      # erf'(x) = exp(-x²) * 2 / √π
      Gradients.define_widened :erf do |node, grad|
        x = node.inputs[0]
        bell = op(:exp, negate(square(x)))
        [mul(grad, mul(bell, 2 / Math.sqrt(Math::PI)))]
      end

      # `exp(x) - 1`, which stays accurate near 0.
      # @return [TensorStream::Tensor]
      def expm1(x, name:)
        _op(:expm1, Arguments.new(:expm1).float(x), name:)
      end

      Inference.elementwise :expm1
      Gradients.define_widened :expm1 do |node, grad|
        x = node.inputs[0]
        [mul(grad, op(:exp, x))]
      end

      # The angle of the point `(x, y)`, from -pi to pi.
      # @return [TensorStream::Tensor]
      def atan2(y, x, name:)
        operands = Arguments.new(:atan2).floats(y, x, ["y", "x"])
        _op(:atan2, *operands, name:)
      end

      Inference.elementwise :atan2

      # d/dy = x / (x² + y²), d/dx = -y / (x² + y²)
      Gradients.define_widened :atan2 do |node, grad, needed|
        y, x = node.inputs
        scaled_grad = div(grad, add(square(x), square(y)))
        broadcasting(node, needed) { |position| position.zero? ? mul(scaled_grad, x) : negate(mul(scaled_grad, y)) }
      end

      # `x / y`, in floats even if both are integers.
      # @return [TensorStream::Tensor]
      def divide(x, y, name:)
        check = Arguments.new(:divide)
        operands = TF.apply_data_type_coercion(x, y).map { |operand| check.numeric(operand, "each operand") }
        has_float_literal = Literals.leaves([x, y]).any?(Float)
        integers = !has_float_literal && operands.all? { |operand| Types.integer?(operand.data_type) }
        return TF.div(x, y, name:) unless integers

        # float32 holds every integer of 8 or 16 bits exactly.
        float_type = Literals::NARROW.include?(operands[0].data_type) ? :float32 : :float64
        dividend, divisor = operands.map { |operand| TF.cast(operand, float_type) }
        TF.div(dividend, divisor, name:)
      end

      # @return [TensorStream::Tensor] `x` as float32
      def to_float(x, name:)
        TF.cast(Arguments.new(:to_float).tensor(x), :float32, name:)
      end

      # @return [TensorStream::Tensor] `x` as int32
      def to_int32(x, name:)
        TF.cast(Arguments.new(:to_int32).tensor(x), :int32, name:)
      end

      # @return [TensorStream::Tensor] `x` as int64
      def to_int64(x, name:)
        TF.cast(Arguments.new(:to_int64).tensor(x), :int64, name:)
      end

      # @return [TensorStream::Tensor] true where `x` is NaN
      def is_nan(x, name:)
        _op(:is_nan, Arguments.new(:is_nan).float(x), name:)
      end

      # @return [TensorStream::Tensor] true where `x` is neither infinite nor NaN
      def is_finite(x, name:)
        _op(:is_finite, Arguments.new(:is_finite).float(x), name:)
      end

      # @return [TensorStream::Tensor] true where `x` is either infinity
      def is_inf(x, name:)
        Composite.build(:is_inf, name) do |check|
          _op(:abs, check.float(x)) >= Float::INFINITY
        end
      end

      # @return [TensorStream::Tensor] true where `x` is false
      def logical_not(x, name:)
        _op(:logical_not, Arguments.new(:logical_not).boolean(x), name:)
      end

      # @return [TensorStream::Tensor] true where `x` or `y` is; they broadcast
      def logical_or(x, y, name:)
        check = Arguments.new(:logical_or)
        _op(:logical_or, check.boolean(x, "x"), check.boolean(y, "y"), name:)
      end

      Inference.elementwise :is_nan, :is_finite, :logical_not, :logical_or, type: :boolean
      Gradients.non_differentiable :is_nan, :is_finite, :logical_not, :logical_or

      # The ops below have no function: only imported models use them.
      bitwise = %i[bitwise_and bitwise_or bitwise_xor left_shift right_shift]
      Inference.elementwise(*bitwise)
      Gradients.non_differentiable(*bitwise)

      Inference.elementwise :sinh, :cosh, :asinh, :acosh, :atanh, :truncate_mod
      Gradients.define_widened(:sinh) { |y, grad| [mul(grad, op(:cosh, y.inputs[0]))] }
      Gradients.define_widened(:cosh) { |y, grad| [mul(grad, op(:sinh, y.inputs[0]))] }
      Gradients.define_widened(:asinh) { |y, grad| [div(grad, op(:cosh, y))] }
      Gradients.define_widened(:acosh) { |y, grad| [div(grad, op(:sinh, y))] }

      Gradients.define_widened :atanh do |y, grad|
        x = y.inputs[0]
        [div(grad, sub(1, square(x)))]
      end

      # z = x - y * quotient, so dz/dx = 1 and dz/dy = -quotient = (z - x) / y.
      Gradients.define :truncate_mod do |z, grad, needed|
        x, y = z.inputs
        broadcasting(z, needed) do |position|
          next grad if position.zero?

          minus_quotient = op(:round, div(sub(z, x), y))
          mul(grad, minus_quotient)
        end
      end
    end
  end
end
