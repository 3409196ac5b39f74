# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Functions of each element, on `TensorStream`.
    module Elementwise
      # The error function.
      # @return [TensorStream::Tensor]
      def erf(x, name:) = _op(:erf, Arguments.new(:erf).float(x), name: name)

      Inference.elementwise :erf
      Gradients.define_widened(:erf) { |node, grad| [mul(grad, mul(op(:exp, negate(square(node.inputs[0]))), 2 / Math.sqrt(Math::PI)))] }

      # @return [TensorStream::Tensor] true where `x` is NaN
      def is_nan(x, name:) = _op(:is_nan, Arguments.new(:is_nan).float(x), name: name)

      # @return [TensorStream::Tensor] true where `x` is neither infinite nor NaN
      def is_finite(x, name:) = _op(:is_finite, Arguments.new(:is_finite).float(x), name: name)

      # @return [TensorStream::Tensor] true where `x` is either infinity
      def is_inf(x, name:) = Composite.build(:is_inf, name) { |check| _op(:abs, check.float(x)).then { |size| size >= Float::INFINITY } }

      # `exp(x) - 1`, with its digits near 0.
      # @return [TensorStream::Tensor]
      def expm1(x, name:) = _op(:expm1, Arguments.new(:expm1).float(x), name:)

      # The angle of the point `(x, y)`, from -pi to pi.
      # @return [TensorStream::Tensor]
      def atan2(y, x, name:) = _op(:atan2, *Arguments.new(:atan2).floats(y, x, ["y", "x"]), name:)

      Inference.elementwise :atan2, :expm1
      Gradients.define_widened(:expm1) { |node, grad| [mul(grad, op(:exp, node.inputs[0]))] }
      Gradients.define_widened :atan2 do |node, grad, needed|
        y, x = node.inputs
        scaled = div(grad, add(square(x), square(y)))
        broadcasting(node, needed) { |position| position.zero? ? mul(scaled, x) : negate(mul(scaled, y)) }
      end

      # `x / y`, in floats even if both are integers.
      # @return [TensorStream::Tensor]
      def divide(x, y, name:)
        operands = TF.apply_data_type_coercion(x, y).map { |operand| Arguments.new(:divide).numeric(operand, "each operand") }
        unless Literals.leaves([x, y]).none?(Float) && operands.all? { |operand| Inference::Types.integer?(operand.data_type) }
          return TF.div(x, y, name:)
        end

        TF.div(*operands.map { |operand| TF.cast(operand, Literals::NARROW.include?(operands[0].data_type) ? :float32 : :float64) }, name:)
      end

      # @return [TensorStream::Tensor] `x` as float32
      def to_float(x, name:) = TF.cast(Arguments.new(:to_float).tensor(x), :float32, name:)

      # @return [TensorStream::Tensor] `x` as int32
      def to_int32(x, name:) = TF.cast(Arguments.new(:to_int32).tensor(x), :int32, name:)

      # @return [TensorStream::Tensor] `x` as int64
      def to_int64(x, name:) = TF.cast(Arguments.new(:to_int64).tensor(x), :int64, name:)

      # @return [TensorStream::Tensor] true where `x` is false
      def logical_not(x, name:) = _op(:logical_not, Arguments.new(:logical_not).boolean(x), name: name)

      # @return [TensorStream::Tensor] true where `x` or `y` is; they broadcast
      def logical_or(x, y, name:)
        check = Arguments.new(:logical_or)
        _op(:logical_or, check.boolean(x, "x"), check.boolean(y, "y"), name: name)
      end

      Inference.elementwise :is_nan, :is_finite, :logical_not, :logical_or, type: :boolean
      Gradients.non_differentiable :is_nan, :is_finite, :logical_not, :logical_or

      # Ops that only imported models use.
      Inference.elementwise :sinh, :cosh, :asinh, :acosh, :atanh, :truncate_mod
      Inference.elementwise :bitwise_and, :bitwise_or, :bitwise_xor, :left_shift, :right_shift
      Gradients.non_differentiable :bitwise_and, :bitwise_or, :bitwise_xor, :left_shift, :right_shift
      Gradients.define_widened(:sinh) { |node, grad| [mul(grad, op(:cosh, node.inputs[0]))] }
      Gradients.define_widened(:cosh) { |node, grad| [mul(grad, op(:sinh, node.inputs[0]))] }
      Gradients.define_widened(:asinh) { |node, grad| [div(grad, op(:cosh, node))] }
      Gradients.define_widened(:acosh) { |node, grad| [div(grad, op(:sinh, node))] }
      Gradients.define_widened(:atanh) { |node, grad| [div(grad, sub(1, square(node.inputs[0])))] }
      Gradients.define :truncate_mod do |node, grad, needed|
        x, y = node.inputs
        broadcasting(node, needed) { |position| position.zero? ? grad : mul(grad, op(:round, div(sub(node, x), y))) }
      end

      # TensorStream's own ops, which have the shape and type of their input.
      Inference.define(
        :abs, :cos, :exp, :log, :log1p, :neg, :negate, :reciprocal, :rsqrt, :sign, :sin, :sqrt, :square, shape_inputs: 1
      ) { |op| op.dims(0) }
      Inference.define(:acos, :asin, :atan, :ceil, :floor, :round, :tan, :check_numerics) { |op| op.dims(0) }
      Gradients.non_differentiable :floor, :ceil, :round, :sign

      Gradients.define(:neg, :negate) { |_, grad| [negate(grad)] }
      Gradients.define(:abs) { |node, grad| [mul(grad, op(:sign, node.inputs[0]))] }
      Gradients.define_widened(:square) { |node, grad| [mul(grad, mul(node.inputs[0], 2))] }
      Gradients.define_widened(:sqrt) { |node, grad| [div(grad, mul(node, 2))] }
      Gradients.define_widened(:reciprocal) { |node, grad| [negate(mul(grad, square(node)))] }
      Gradients.define_widened(:exp) { |node, grad| [mul(grad, node)] }
      Gradients.define(:log) { |node, grad| [div(grad, node.inputs[0])] }
      Gradients.define_widened(:log1p) { |node, grad| [div(grad, add(node.inputs[0], 1))] }
      Gradients.define_widened(:sin) { |node, grad| [mul(grad, op(:cos, node.inputs[0]))] }
      Gradients.define_widened(:cos) { |node, grad| [negate(mul(grad, op(:sin, node.inputs[0])))] }
      Gradients.define_widened(:tan) { |node, grad| [mul(grad, add(square(node), 1))] }
      Gradients.define_widened(:asin) { |node, grad| [div(grad, op(:sqrt, sub(1, square(node.inputs[0]))))] }
      Gradients.define_widened(:acos) { |node, grad| [negate(div(grad, op(:sqrt, sub(1, square(node.inputs[0])))))] }
      Gradients.define_widened(:atan) { |node, grad| [div(grad, add(square(node.inputs[0]), 1))] }

      Gradients.define :check_numerics do |node, grad|
        [op(:check_numerics, grad, message: "#{node.options[:message]} (in the gradient)")]
      end

      Gradients.define_widened(:rsqrt) { |node, grad| [op(:rsqrt_grad, node, grad)] }
      Inference.elementwise :rsqrt_grad
      Gradients.define_widened :rsqrt_grad do |node, grad, needed|
        y, upstream = node.inputs
        broadcasting(node, needed) do |position|
          position.zero? ? mul(op(:rsqrt_grad, ones_like(y), mul(grad, upstream)), mul(square(y), 3)) : op(:rsqrt_grad, y, grad)
        end
      end

      Inference.define(:cast, shape_inputs: 1) { |op| op.dims(0) }

      # A cast to or from an integer is piecewise constant, unless both sides are integers.
      Gradients.define :cast do |node, grad|
        types = [node, node.inputs[0]].map(&:data_type)
        alike = types.all? { |type| Inference::Types.float?(type) } || types.all? { |type| Inference::Types.integer?(type) }
        alike ? [cast(grad, types[1])] : []
      end
    end
  end
end
