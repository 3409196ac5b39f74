# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module TensorFlow
      # Elementwise ops, reductions and products.
      class Arithmetic < Importer
        {
          Abs: :abs, Acos: :acos, Acosh: :acosh, Asin: :asin, Asinh: :asinh, Atan: :atan, Atanh: :atanh, Ceil: :ceil,
          Cos: :cos, Cosh: :cosh, Elu: :elu, Erf: :erf, Exp: :exp, Expm1: :expm1, Floor: :floor, IsFinite: :is_finite,
          IsNan: :is_nan, Log: :log, Log1p: :log1p, LogicalNot: :logical_not, LogSoftmax: :log_softmax, Neg: :negate,
          Reciprocal: :reciprocal, Relu6: :relu6, Round: :round, Sigmoid: :sigmoid, Sign: :sign, Sin: :sin, Sinh: :sinh,
          Softmax: :softmax, Softplus: :softplus, Sqrt: :sqrt, Square: :square, StopGradient: :stop_gradient, Tan: :tan,
          Tanh: :tanh, Inv: :reciprocal
        }.each do |name, operation|
          define("tensorflow.#{name}") { |x| op(operation, x) }
        end

        {
          Add: :add, AddV2: :add, Sub: :sub, Mul: :mul, RealDiv: :div, FloorDiv: :floor_div, FloorMod: :mod,
          Mod: :truncate_mod, TruncateMod: :truncate_mod, Pow: :pow, Maximum: :max, Minimum: :min,
          SquaredDifference: :squared_difference, Less: :less, LessEqual: :less_equal, Greater: :greater,
          GreaterEqual: :greater_equal, LogicalAnd: :logical_and, LogicalOr: :logical_or
        }.each do |name, operation|
          define("tensorflow.#{name}") { |a, b| map(operation, a, b) }
        end

        define("tensorflow.Equal") { |a, b, incompatible_shape_error: true| map(:equal, a, b) }
        define("tensorflow.NotEqual") { |a, b, incompatible_shape_error: true| map(:not_equal, a, b) }

        # Ops that mean what ONNX's do.
        define("tensorflow.Relu") { |x| onnx("Relu", x) }
        define("tensorflow.Selu") { |x| onnx("Selu", x) }
        define("tensorflow.Softsign") { |x| onnx("Softsign", x) }
        define("tensorflow.Div") { |a, b| onnx("Div", a, b) }
        define("tensorflow.LeakyRelu") { |x, alpha: 0.2| onnx("LeakyRelu", x, alpha:) }
        define("tensorflow.Einsum") { |first, *others, equation:| onnx("Einsum", first, *others, equation:) }

        define("tensorflow.Identity", "tensorflow.Snapshot") { |x| [x] }
        define("tensorflow.IdentityN") { |*values| values }
        define("tensorflow.PlaceholderWithDefault", "tensorflow.EnsureShape") { |x, dtype: nil, shape: nil| [x] }
        define("tensorflow.CheckNumerics") { |x, message: ""| op(:check_numerics, x, message:) }

        define("tensorflow.Rsqrt") { |x| map(:sqrt, x).reciprocal }
        define("tensorflow.AddN") { |first, *others| others.reduce(first, :+) }
        define("tensorflow.DivNoNan") { |a, b| where(map(:equal, b, 0), 0, a / b) }
        define("tensorflow.ClipByValue") { |x, low, high| map(:max, map(:min, x, high), low) }

        define "tensorflow.Cast" do |x, dst_t:, truncate: false|
          raise Unsupported, "Truncate = #{truncate.inspect}" unless truncate == false

          x.convert(dst_t)
        end

        # `1 - erf(x)` cancels to 0 in the tail. The engine's GELU keeps its digits there, and is
        # `t * erfc(-t / sqrt(2)) / 2`.
        define "tensorflow.Erfc" do |x|
          real = x.cast(:float64)
          t = map(:max, real, 1) * -Math.sqrt(2)
          tail = onnx("Gelu", t) * 2 / t
          where(real > 1, tail, map(:erf, real).one_minus).cast(x.dtype)
        end

        define("tensorflow.SelectV2") { |condition, a, b| where(condition, a, b) }

        # A vector of flags picks rows.
        define "tensorflow.Select" do |condition, a, b|
          condition = condition.along(0, a) if condition.rank == 1
          where(condition, a, b)
        end

        {
          Sum: :sum, Mean: :mean, Prod: :prod, Max: :reduce_max, Min: :reduce_min, All: :reduce_all, Any: :reduce_any
        }.each do |name, operation|
          define "tensorflow.#{name}" do |x, axes, keep_dims: false|
            x.reduce(operation, integer_list(axes), keepdims: keep_dims)
          end
        end

        {ArgMax: :max, ArgMin: :min}.each do |name, kind|
          define "tensorflow.#{name}" do |x, axis, output_type: :int64|
            op(:index_reduce, x, axis.reshape([1]), kind:).cast(output_type)
          end
        end

        {Cumsum: :cumsum, Cumprod: :cumprod}.each do |name, operation|
          define "tensorflow.#{name}" do |x, axis, exclusive: false, reverse: false|
            op(operation, x, axis: axis.known || axis, exclusive:, reverse:)
          end
        end

        define "tensorflow.MatMul" do |a, b, transpose_a: false, transpose_b: false|
          op(:mat_mul, a, b, transpose_a:, transpose_b:)
        end

        define "tensorflow.BatchMatMul", "tensorflow.BatchMatMulV2" do |a, b, adj_x: false, adj_y: false|
          op(:mat_mul, a, b, transpose_a: adj_x, transpose_b: adj_y)
        end
      end
    end
  end
end
