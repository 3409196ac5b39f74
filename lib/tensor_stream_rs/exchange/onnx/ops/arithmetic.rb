# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # ONNX's elementwise arithmetic, comparisons and casts.
    class Call
      {
        Abs: :abs, Acos: :acos, Acosh: :acosh, Asin: :asin, Asinh: :asinh, Atan: :atan, Atanh: :atanh, Ceil: :ceil, Cos: :cos, Cosh: :cosh,
        Erf: :erf, Exp: :exp, Expm1: :expm1, Floor: :floor, IsNaN: :is_nan, Log1p: :log1p, Neg: :negate, Not: :logical_not,
        Reciprocal: :reciprocal, Round: :round, Sign: :sign, Sin: :sin, Sinh: :sinh, Sqrt: :sqrt, Tan: :tan
      }.each { |name, operation| define(name.to_s) { |x| map(operation, x) } }

      {
        Sub: :sub, And: :logical_and, Or: :logical_or, Xor: :not_equal, Equal: :equal, Less: :less, Greater: :greater,
        LessOrEqual: :less_equal, GreaterOrEqual: :greater_equal, BitwiseAnd: :bitwise_and, BitwiseOr: :bitwise_or, BitwiseXor: :bitwise_xor
      }.each { |name, operation| define(name.to_s) { |a, b| map(operation, a, b) } }

      {Max: :max, Min: :min, Sum: :add}.each do |name, operation|
        define(name.to_s) { |first, *others| others.reduce(first) { |all, x| map(operation, all, x) } }
      end

      define("Add") { |a, b| fused_layer_norm(a, b) || a + b }
      define("Mul") { |a, b| fused_gelu(a, b) || a * b }

      define("Log") { |x| fused_log_sum_exp(x) || map(:log, x) }

      define("Mean") { |first, *others| others.reduce(first, :+) / (others.size + 1) }

      # Integers round towards zero.
      define("Div") { |a, b| a.float? ? a / b : (a - map(:truncate_mod, a, b)) / b }

      define "Mod" do |a, b, fmod: 0|
        next map(:truncate_mod, a, b) if fmod == 1
        next a % b unless a.float?

        # A zero takes the divisor's sign.
        rest = a % b
        where(map(:equal, rest, 0), map(:sign, b) * 0, rest)
      end

      define "Pow" do |base, exponent|
        next map(:pow, base, exponent.cast(base.dtype)) if base.float?

        map(:pow, base.cast(exponent.float? ? :float64 : :int64), exponent.cast(exponent.float? ? :float64 : :int64)).cast(base.dtype)
      end

      define("BitwiseNot") { |x| -x - 1 }

      define "BitShift" do |x, count, direction:|
        map(choose(:direction, direction, "LEFT" => :left_shift, "RIGHT" => :right_shift), x, count)
      end

      define "IsInf" do |x, detect_negative: 1, detect_positive: 1|
        found = [[-1, detect_negative], [1, detect_positive]].map do |sign, detect|
          map(:equal, x, detect.zero? ? Float::NAN : sign * Float::INFINITY)
        end
        map(:logical_or, *found)
      end

      define "Clip" do |x, low = nil, high = nil, min: nil, max: nil|
        low, high = low || min, high || max
        next map(:relu6, x) if [low, high].map { |bound| bound.is_a?(Value) ? bound.known : bound } == [0, 6]

        x = map(:max, x, low) if low
        high ? map(:min, x, high) : x
      end

      define("Where") { |condition, a, b| where(condition, a, b) }

      define("Identity") { |x| [x] }

      # Saturation and rounding modes concern only 8-bit floats, which are refused.
      define("Cast") { |x, to:, saturate: 1, round_mode: "up"| converted(x, Onnx.dtype(to)) }
      define("CastLike") { |x, like, saturate: 1, round_mode: "up"| converted(x, like.dtype) }

      def converted(x, dtype)
        raise Unsupported, "strings" if (x.dtype == :string) != (dtype == :string)

        (x.items && !x.constant) ? Value.vector(x.items.map { |item| item.cast(dtype) }, dtype) : x.cast(dtype)
      end
    end
  end
end
