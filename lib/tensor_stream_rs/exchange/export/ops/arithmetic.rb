# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Elementwise ops.
    class Writer
      {
        acos: "Acos", acosh: "Acosh", asin: "Asin", asinh: "Asinh", atan: "Atan", atanh: "Atanh", cos: "Cos", cosh: "Cosh", elu: "Elu", erf: "Erf",
        exp: "Exp", hard_swish: "HardSwish", log: "Log", sigmoid: "Sigmoid", sin: "Sin", sinh: "Sinh",
        softplus: "Softplus", sqrt: "Sqrt", tan: "Tan", tanh: "Tanh"
      }.each { |operation, op| define(operation) { |x| onnx(op, *floats(x)) } }

      {abs: "Abs", neg: "Neg", negate: "Neg", sign: "Sign"}.each { |operation, op| define(operation) { |x| onnx(op, x) } }
      {ceil: "Ceil", floor: "Floor", round: "Round"}.each { |operation, op| define(operation) { |x| x.float? ? onnx(op, x) : x } }

      {
        add: "Add", sub: "Sub", mul: "Mul", pow: "Pow", min: "Min", minimum: "Min", maximum: "Max", bitwise_and: "BitwiseAnd",
        bitwise_or: "BitwiseOr", bitwise_xor: "BitwiseXor"
      }.each { |operation, op| define(operation) { |a, b| onnx(op, *promoted(a, b)) } }

      {
        equal: "Equal", less: "Less", less_equal: "LessOrEqual", greater: "Greater", greater_equal: "GreaterOrEqual"
      }.each { |operation, op| define(operation) { |a, b| test(op, *promoted(a, b)) } }

      {logical_and: "And", logical_or: "Or", logical_not: "Not"}.each do |operation, op|
        define(operation) { |*operands| onnx(op, *operands.map { |x| cast(x, :boolean) }) }
      end

      define(:not_equal) { |a, b| onnx("Not", test("Equal", *promoted(a, b))) }
      define(:is_nan) { |x| test("IsNaN", *floats(x)) }
      define(:is_finite) { |x| test("Less", onnx("Abs", *floats(x)), Float::INFINITY) }

      define(:max) { |a, b| (options[:relu] && a.float?) ? onnx("Relu", a) : onnx("Max", *promoted(a, b)) }
      define(:relu6) { |x| onnx("Clip", x, term(0, x.dtype), term(6, x.dtype)) }
      define(:square) { |x| onnx("Mul", x, x) }
      define(:squared_difference) { |a, b| onnx("Sub", *promoted(a, b)).then { |gap| onnx("Mul", gap, gap) } }
      define(:rsqrt) { |x| onnx("Reciprocal", onnx("Sqrt", *floats(x))) }
      define(:reciprocal) { |x| x.float? ? onnx("Reciprocal", x) : floor_divide(term(1, x.dtype), x) }
      define(:add_n) { |*terms| promoted(*terms).reduce { |sum, x| onnx("Add", sum, x) } }
      define(:cast) { |x| declared(x) }

      define(:div, :real_div) { |*operands| promoted(*operands).then { |a, b| a.float? ? onnx("Div", a, b) : floor_divide(a, b) } }
      define(:floor_div) do |*operands|
        promoted(*operands).then { |a, b| a.float? ? onnx("Floor", onnx("Div", a, b)) : floor_divide(a, b) }
      end
      define(:truncate_mod) { |a, b| onnx("Mod", *promoted(a, b), fmod: 1) }

      define :mod, :floor_mod do |*operands|
        a, b = promoted(*operands)
        next onnx("Mod", a, b) unless a.float?

        rest = onnx("Mod", a, b, fmod: 1)
        choose(test("Less", onnx("Mul", rest, onnx("Sign", b)), 0.0), onnx("Add", rest, b), rest)
      end

      # Goldberg's formula, which keeps the digits that adding 1 rounds away.
      define :log1p do |input|
        x, = floats(input)
        sum = onnx("Add", x, 1.0)
        corrected = onnx("Mul", onnx("Log", sum), onnx("Div", x, onnx("Sub", sum, 1.0)))
        choose(onnx("Or", test("Equal", sum, 1.0), test("Equal", sum, Float::INFINITY)), x, corrected)
      end

      define(:expm1) { |x| onnx("Mul", onnx("Tanh", onnx("Mul", x, 0.5)), onnx("Add", onnx("Exp", x), 1.0)) }

      define :atan2 do |rise, run|
        y, x = floats(rise, run)
        # The sign of a reciprocal tells -0.0 from 0.0.
        negative = ->(side) { test("Less", onnx("Add", side, onnx("Reciprocal", side)), 0.0) }
        size = choose(test("Equal", y, 0.0), term(0.0, y.dtype), onnx("Atan", onnx("Abs", onnx("Div", y, x))))
        angle = choose(negative.call(x), onnx("Add", onnx("Neg", size), Math::PI), size)
        choose(negative.call(y), onnx("Neg", angle), angle)
      end

      define :gelu do |x|
        cubic = -> { onnx("Add", x, onnx("Mul", onnx("Pow", x, 3.0), 0.044715)) }
        curve = options[:approximate] ? onnx("Tanh", onnx("Mul", cubic.call, Math.sqrt(2 / Math::PI))) : onnx("Erf", onnx("Div", x, Math.sqrt(2)))
        onnx("Mul", onnx("Mul", x, onnx("Add", curve, 1.0)), 0.5)
      end

      define :bias_add do |x, bias|
        raise Unsupported, "its input's rank is unknown" if options[:data_format] == "NCHW" && x.rank.nil?

        onnx("Add", *promoted(x, (options[:data_format] == "NCHW") ? onnx("Reshape", bias, [-1, *[1] * (x.rank - 2)]) : bias))
      end

      define :where, :select do |condition, a, b|
        flags = cast(condition, :boolean)
        next onnx("Transpose", onnx("NonZero", flags, type: :int64), perm: [1, 0]) unless a

        a, b = promoted(a, b)
        flags = by_rows(flags, a, b) if [nil, 1].include?(flags.rank) && ![a, b].all? { |x| x.rank&.<=(1) }
        (a.dtype == :boolean) ? onnx("Or", onnx("And", flags, a), onnx("And", onnx("Not", flags), b)) : choose(flags, a, b)
      end

      private

      # ONNX's Div truncates. Subtracting the remainder first would overflow near the type's minimum.
      def floor_divide(a, b)
        quotient = onnx("Div", a, b)
        remainder = onnx("Sub", a, onnx("Mul", quotient, b))
        rounded_up = onnx("Not", test("Equal", remainder, onnx("Mod", a, b)))
        onnx("Sub", quotient, cast(rounded_up, a.dtype))
      end

      # A vector of flags that is as long as the values' first axis picks rows.
      def by_rows(flags, a, b)
        shape, own = shape_of(onnx("Expand", a, shape_of(b))), shape_of(flags)
        rows = onnx("ReduceSum", onnx("Slice", shape, [0], [1]), keepdims: 1)
        picks = onnx("And", test("Equal", shape_of(own), [1]), test("Equal", rows, onnx("Size", flags, type: :int64)))
        if flags.rank == 1 && a.rank && b.rank
          ones = [1] * ([a.rank, b.rank].max - 1)
          return onnx("Reshape", flags, choose(picks, term([-1, *ones]), term([*ones, -1])))
        end

        added = choose(picks, onnx("Max", onnx("Sub", shape_of(shape), 1), 0), term([0]))
        onnx("Reshape", flags, vector([own, filled(1, :int64, added)]), allowzero: 1)
      end
    end
  end
end
