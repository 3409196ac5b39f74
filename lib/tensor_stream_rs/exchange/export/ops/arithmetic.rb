# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Writers
      # Elementwise arithmetic and casts.
      class Arithmetic < Writer
        {
          acos: "Acos", acosh: "Acosh", asin: "Asin", asinh: "Asinh", atan: "Atan", atanh: "Atanh", cos: "Cos",
          cosh: "Cosh", elu: "Elu", erf: "Erf", exp: "Exp", hard_swish: "HardSwish", log: "Log", sigmoid: "Sigmoid",
          sin: "Sin", sinh: "Sinh", softplus: "Softplus", sqrt: "Sqrt", tan: "Tan", tanh: "Tanh"
        }.each do |operation, onnx_name|
          define(operation) { |x| onnx(onnx_name, float(x)) }
        end

        {abs: "Abs", neg: "Neg", negate: "Neg", sign: "Sign"}.each do |operation, onnx_name|
          define(operation) { |x| onnx(onnx_name, x) }
        end

        {ceil: "Ceil", floor: "Floor", round: "Round"}.each do |operation, onnx_name|
          define(operation) { |x| x.float? ? onnx(onnx_name, x) : x }
        end

        {
          add: "Add", sub: "Sub", mul: "Mul", pow: "Pow", min: "Min", minimum: "Min", maximum: "Max",
          bitwise_and: "BitwiseAnd", bitwise_or: "BitwiseOr", bitwise_xor: "BitwiseXor"
        }.each do |operation, onnx_name|
          define(operation) { |a, b| onnx(onnx_name, *promoted(a, b)) }
        end

        define(:cast) { |x| as_declared_or_wider(x) }
        define(:square) { |x| onnx("Mul", x, x) }
        define(:rsqrt) { |x| onnx("Reciprocal", onnx("Sqrt", float(x))) }
        define(:relu6) { |x| onnx("Clip", x, term(0, x.dtype), term(6, x.dtype)) }
        define(:truncate_mod) { |a, b| onnx("Mod", *promoted(a, b), fmod: 1) }

        # Quantized models unpack their bytes with it. Any count from 8 on shifts every bit out.
        define :right_shift do |x, count|
          raise Unsupported, "only a shift of uint8 is covered" unless x.dtype == :uint8 && count.dtype == :uint8

          onnx("BitShift", x, onnx("Min", count, term(8, :uint8)), direction: "RIGHT")
        end

        define :max do |a, b|
          next onnx("Relu", a) if options[:relu] && a.float?

          onnx("Max", *promoted(a, b))
        end

        define :squared_difference do |a, b|
          difference = onnx("Sub", *promoted(a, b))
          onnx("Mul", difference, difference)
        end

        define :add_n do |*terms|
          promoted(*terms).reduce { |sum, x| onnx("Add", sum, x) }
        end

        define :reciprocal do |x|
          x.float? ? onnx("Reciprocal", x) : floor_divide(term(1, x.dtype), x)
        end

        define :div, :real_div do |dividend, divisor|
          a, b = promoted(dividend, divisor)
          a.float? ? onnx("Div", a, b) : floor_divide(a, b)
        end

        define :floor_div do |dividend, divisor|
          a, b = promoted(dividend, divisor)
          a.float? ? onnx("Floor", onnx("Div", a, b)) : floor_divide(a, b)
        end

        define :mod, :floor_mod do |dividend, divisor|
          a, b = promoted(dividend, divisor)
          next onnx("Mod", a, b) unless a.float?

          # For floats ONNX has only C's fmod, whose result has the dividend's sign.
          remainder = onnx("Mod", a, b, fmod: 1)
          signs_differ = predicate("Less", onnx("Mul", remainder, onnx("Sign", b)), 0.0)
          where(signs_differ, onnx("Add", remainder, b), remainder)
        end

        # Goldberg's formula, which keeps the digits that adding 1 rounds away.
        define :log1p do |input|
          x = float(input)
          sum = onnx("Add", x, 1.0)
          corrected = onnx("Mul", onnx("Log", sum), onnx("Div", x, onnx("Sub", sum, 1.0)))
          tiny_or_infinite = onnx("Or", predicate("Equal", sum, 1.0), predicate("Equal", sum, Float::INFINITY))
          where(tiny_or_infinite, x, corrected)
        end

        # tanh(x / 2) * (exp(x) + 1), which does not cancel near 0.
        define :expm1 do |x|
          onnx("Mul", onnx("Tanh", onnx("Mul", x, 0.5)), onnx("Add", onnx("Exp", x), 1.0))
        end

        define :atan2 do |rise, run|
          y, x = floats(rise, run)
          on_axis = predicate("Equal", y, 0.0)
          # Two infinities have no quotient.
          on_diagonal = predicate("Equal", onnx("Abs", y), onnx("Abs", x))
          slope = where(on_diagonal, term(1.0, y.dtype), onnx("Abs", onnx("Div", y, x)))
          base_angle = where(on_axis, term(0.0, y.dtype), onnx("Atan", slope))
          angle = where(sign_bit(x), onnx("Add", onnx("Neg", base_angle), Math::PI), base_angle)
          where(sign_bit(y), onnx("Neg", angle), angle)
        end

        define :gelu do |x|
          curve = options[:approximate] ? tanh_of_cubic(x) : onnx("Erf", onnx("Div", x, Math.sqrt(2)))
          onnx("Mul", onnx("Mul", x, onnx("Add", curve, 1.0)), 0.5)
        end

        define :bias_add do |x, bias|
          if options[:data_format] == "NCHW"
            spatial_ones = [1] * (x.rank! - 2)
            bias = onnx("Reshape", bias, [-1, *spatial_ones])
          end
          onnx("Add", *promoted(x, bias))
        end

        private

        # ONNX's Div truncates. Subtracting the remainder first would overflow near the type's minimum.
        def floor_divide(a, b)
          quotient = onnx("Div", a, b)
          remainder = onnx("Sub", a, onnx("Mul", quotient, b))
          # ONNX's Mod floors, so the two remainders differ just where the quotient was rounded up.
          rounded_up = onnx("Not", predicate("Equal", remainder, onnx("Mod", a, b)))
          onnx("Sub", quotient, cast(rounded_up, a.dtype))
        end

        # Whether `x` is negative or -0.0, which only its reciprocal tells from 0.0.
        def sign_bit(x)
          predicate("Less", onnx("Add", x, onnx("Reciprocal", x)), 0.0)
        end

        def tanh_of_cubic(x)
          cubic = onnx("Add", x, onnx("Mul", onnx("Pow", x, 3.0), 0.044715))
          onnx("Tanh", onnx("Mul", cubic, Math.sqrt(2 / Math::PI)))
        end
      end
    end
  end
end
