# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # ONNX's elementwise arithmetic, comparisons and casts.
    class Call
      LARGEST_FLOATS = {float16: 65504.0, float32: 3.4028234663852886e38, float64: Float::MAX}.freeze

      {
        Abs: :abs, Acos: :acos, Acosh: :acosh, Asin: :asin, Asinh: :asinh, Atan: :atan, Atanh: :atanh, Ceil: :ceil, Cos: :cos, Cosh: :cosh,
        Exp: :exp, Expm1: :expm1, Floor: :floor, IsNaN: :is_nan, Log1p: :log1p, Neg: :negate, Not: :logical_not,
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

      define("Erf") { |x| x.in_floats { |real| map(:erf, real) } }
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
        next float_power(base, exponent) if base.float?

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

        # A missing bound is the largest finite number, so infinities are clipped. Before opset 11 it is a float32.
        largest = LARGEST_FLOATS[(opset < 11 && x.float?) ? :float32 : x.dtype]
        low ||= -largest if largest
        high ||= largest
        x = map(:max, x, low) if low
        high ? map(:min, x, high) : x
      end

      define("Where") { |condition, a, b| where(condition, a, b) }

      define("Identity") { |x| [x] }

      # Saturation and rounding modes concern only 8-bit floats, which are refused.
      define("Cast") { |x, to:, saturate: 1, round_mode: "up"| model_cast(x, Onnx.dtype(to)) }
      define("CastLike") { |x, like, saturate: 1, round_mode: "up"| model_cast(x, like.dtype) }

      # The base's type may not hold the exponent, and rounding an odd one would lose the result's sign.
      def float_power(base, exponent)
        narrowed = exponent.cast(base.dtype)
        exact = exponent.dtype == base.dtype || (narrowed.constant && narrowed.known == exponent.known)
        return map(:pow, base, narrowed) if exact

        map(:pow, base.cast(:float64), exponent.cast(:float64)).cast(base.dtype)
      end

      # As in ONNX Runtime, arithmetic reads through a cast to float16. Converters put one after each op that they keep
      # in float32, so it may stand in the middle of a norm.
      def model_cast(x, dtype)
        deferred = dtype == :float16 && !x.invariant? && !%i[float16 string].include?(x.dtype)
        deferred ? Unrounded.new(x, from_cast: true) : converted(x, dtype)
      end

      def converted(x, dtype)
        raise Unsupported, "strings" if (x.dtype == :string) != (dtype == :string)
        return x if x.dtype == dtype

        x = x.with_cast_applied
        x = x.widened if x.is_a?(Unrounded)
        (x.items && !x.constant) ? Value.vector(x.items.map { |item| item.cast(dtype) }, dtype) : x.cast(dtype)
      end
    end
  end
end
