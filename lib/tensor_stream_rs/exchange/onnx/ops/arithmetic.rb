# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Elementwise arithmetic, comparisons and casts.
      class Arithmetic < Importer
        include Shared::Fusions
        include Shared::Lengths

        LARGEST_FLOATS = {float16: 65504.0, float32: 3.4028234663852886e38, float64: Float::MAX}.freeze

        {
          Abs: :abs, Acos: :acos, Acosh: :acosh, Asin: :asin, Asinh: :asinh, Atan: :atan, Atanh: :atanh, Ceil: :ceil,
          Cos: :cos, Cosh: :cosh, Exp: :exp, Expm1: :expm1, Floor: :floor, IsNaN: :is_nan, Log1p: :log1p, Neg: :negate,
          Not: :logical_not, Reciprocal: :reciprocal, Round: :round, Sign: :sign, Sin: :sin, Sinh: :sinh, Sqrt: :sqrt,
          Tan: :tan
        }.each do |name, operation|
          define(name.to_s) { |x| map(operation, x) }
        end

        {
          Sub: :sub, And: :logical_and, Or: :logical_or, Xor: :not_equal, Less: :less, Greater: :greater,
          LessOrEqual: :less_equal, GreaterOrEqual: :greater_equal, BitwiseAnd: :bitwise_and, BitwiseOr: :bitwise_or,
          BitwiseXor: :bitwise_xor
        }.each do |name, operation|
          define(name.to_s) { |a, b| map(operation, a, b) }
        end

        {Max: :max, Min: :min, Sum: :add}.each do |name, operation|
          define(name.to_s) { |first, *others| others.reduce(first) { |result, x| map(operation, result, x) } }
        end

        define("Add") { |a, b| fused_layer_norm(a, b) || a + b }
        define("Mul") { |a, b| fused_gelu(a, b) || a * b }
        define("Log") { |x| fused_log_sum_exp(x) || map(:log, x) }
        define("Erf") { |x| x.in_floats { |real| map(:erf, real) } }
        define("Mean") { |first, *others| others.reduce(first, :+) / (others.size + 1) }
        define("BitwiseNot") { |x| -x - 1 }
        define("Equal") { |a, b| compared_lengths(a, b) || map(:equal, a, b) }
        define("Where") { |condition, a, b| chosen_lengths(condition, a, b) || where(condition, a, b) }
        # In an Array, since `x` may be a sequence.
        define("Identity") { |x| [x] }

        # ONNX's integer division rounds towards zero, and ours rounds down.
        define "Div" do |a, b|
          next a / b if a.float?

          (a - map(:truncate_mod, a, b)) / b
        end

        define "Mod" do |a, b, fmod: 0|
          next map(:truncate_mod, a, b) if fmod == 1

          remainder = a % b
          next remainder unless a.float?

          # A zero takes the divisor's sign.
          where(map(:equal, remainder, 0), map(:sign, b) * 0, remainder)
        end

        define "Pow" do |base, exponent|
          next float_power(base, exponent) if base.float?

          power_in(exponent.float? ? :float64 : :int64, base, exponent)
        end

        define "BitShift" do |x, count, direction:|
          shift = choose(:direction, direction, {"LEFT" => :left_shift, "RIGHT" => :right_shift})
          map(shift, x, count)
        end

        # Nothing equals NaN, so it stands for an infinity that is not to be detected.
        define "IsInf" do |x, detect_negative: 1, detect_positive: 1|
          negative = map(:equal, x, detect_negative.zero? ? Float::NAN : -Float::INFINITY)
          positive = map(:equal, x, detect_positive.zero? ? Float::NAN : Float::INFINITY)
          map(:logical_or, negative, positive)
        end

        # The bounds are attributes before opset 11, and inputs since.
        define "Clip" do |x, low = nil, high = nil, min: nil, max: nil|
          low ||= min
          high ||= max
          next map(:relu6, x) if known_bound(low) == 0 && known_bound(high) == 6

          # A missing bound is the largest finite number, so infinities are clipped. As an attribute it is a float32.
          largest = LARGEST_FLOATS[(opset < 11 && x.float?) ? :float32 : x.dtype]
          low ||= -largest if largest
          high ||= largest
          x = map(:max, x, low) if low
          high ? map(:min, x, high) : x
        end

        # Saturation and rounding modes concern only 8-bit floats, which are refused.
        define "Cast" do |x, to:, saturate: 1, round_mode: "up"|
          next rounded_to_bfloat16(x.convert(:float64)) if to == BFLOAT16

          cast(x, Onnx.narrow_type(to) || Onnx.dtype(to))
        end

        define("CastLike") { |x, like, saturate: 1, round_mode: "up"| cast(x, Narrow.type_of(like)) }

        private

        # ONNX leaves open what NaN and a number beyond the type become. ONNX Runtime on x86 gives the lowest integer.
        # Encoders cast their categories, and as 0 a missing one would pass for a real one.
        def truncated(x, dtype)
          lowest = Literals::RANGES.fetch(dtype).begin
          fits = map(:abs, x.widened) < -lowest.to_f
          where(fits, x.convert(dtype), lowest)
        end

        # The base's type may not hold the exponent, and rounding an odd one would lose the result's sign.
        def float_power(base, exponent)
          narrowed = exponent.cast(base.dtype)
          is_exact = exponent.dtype == base.dtype || (narrowed.constant && narrowed.known == exponent.known)
          is_exact ? map(:pow, base, narrowed) : power_in(:float64, base, exponent)
        end

        def power_in(dtype, base, exponent)
          map(:pow, base.cast(dtype), exponent.cast(dtype)).cast(base.dtype)
        end

        def known_bound(bound)
          bound.is_a?(Value) ? bound.known : bound
        end

        # To 8 significant bits, by Veltkamp's splitting of a float64.
        def rounded_to_bfloat16(double)
          scaled = double * (2.0**45 + 1)
          where(map(:abs, scaled) < Float::INFINITY, scaled - (scaled - double), double).cast(:float32)
        end

        # As in ONNX Runtime, arithmetic reads through a cast to float16. Converters put one after each op that they
        # keep in float32, so it may stand in the middle of a norm.
        def cast(x, dtype)
          return Narrow.wrapping(x, dtype) if dtype.is_a?(NarrowType)
          return truncated(x, dtype) if x.float? && (dtype in :int32 | :int64)

          is_deferred = dtype == :float16 && !x.invariant? && !%i[float16 string].include?(x.dtype)
          is_deferred ? Unrounded.new(x, from_cast: true) : x.convert(dtype)
        end
      end
    end
  end
end
