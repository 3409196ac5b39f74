//! The elementwise functions. A line here is all that the engine needs of a new one.

/// Hands the table to the macro `$generate`. It becomes [`ScalarOp`](super::ScalarOp), a back end's loops and the ops.
///
/// `op` registers the function as an op under each of its names, and `custom` leaves that to another family. `cost` is
/// cycles for eight elements, roughly. In a formula `T` is the element type and `S` the instruction set. Without an
/// `integer` formula, integers are converted to floats. An `exact` one gives the C library's, and so Ruby's, last digit.
/// A `partial` formula stands for `float`, and is a pair: wherever the first gives NaN, the second is used.
/// An `integer` formula wraps. Where it can, a `checked` one gives `None` instead.
#[macro_export]
macro_rules! scalar_table { ($generate:ident) => { $generate! {
    Add = op "add" (a, b) -> T, cost 1 { float: a + b, integer: a.wrapping_add(b), checked: a.checked_add(b) }
    Sub = op "sub" (a, b) -> T, cost 1 { float: a - b, integer: a.wrapping_sub(b), checked: a.checked_sub(b) }
    Mul = op "mul" (a, b) -> T, cost 1 { float: a * b, integer: a.wrapping_mul(b), checked: a.checked_mul(b) }
    MulAdd = custom "mul_add" (a, b, c) -> T, cost 1 { float: a * b + c }
    Div = custom "div" (a, b) -> T, cost 4 { float: a / b, integer: floor_divide(a, b), checked: checked_floor_divide(a, b) }
    FloorDiv = custom "floor_div" (a, b) -> T, cost 5 {
        float: (a / b).floor(), integer: floor_divide(a, b), checked: checked_floor_divide(a, b),
    }
    Mod = custom "mod" (a, b) -> T, cost 200 {
        float: { let rest = a % b; if rest != T::ZERO && (rest < T::ZERO) != (b < T::ZERO) { rest + b } else { rest } },
        integer: a.wrapping_sub(floor_divide(a, b).wrapping_mul(b)),
    }
    TruncateMod = custom "truncate_mod" (a, b) -> T, cost 200 { float: a % b, integer: a.checked_rem(b).unwrap_or(0) }
    Pow = custom "pow" (a, b) -> T, cost 60 {
        partial: (math::partial::pow::<S, T>(a, b), a.powf(b)), exact: a.powf(b),
        integer: power(a, b), checked: checked_power(a, b),
    }
    SquaredDifference = op "squared_difference" (a, b) -> T, cost 1 {
        float: (a - b) * (a - b), integer: a.wrapping_sub(b).wrapping_mul(a.wrapping_sub(b)),
        checked: a.checked_sub(b).and_then(|gap| gap.checked_mul(gap)),
    }
    Max = op "max maximum" (a, b) -> T, cost 1 { float: if (a < b) | b.is_nan() { b } else { a }, integer: a.max(b) }
    Min = op "min minimum" (a, b) -> T, cost 1 { float: if (a > b) | b.is_nan() { b } else { a }, integer: a.min(b) }

    Negate = op "negate neg" (x) -> T, cost 1 { float: -x, integer: x.wrapping_neg(), checked: x.checked_neg() }
    Abs = op "abs" (x) -> T, cost 1 {
        float: x.abs(), integer: if x < 0 { x.wrapping_neg() } else { x }, checked: if x < 0 { x.checked_neg() } else { Some(x) },
    }
    Sign = op "sign" (x) -> T, cost 2 {
        float: if x > T::ZERO { T::ONE } else if x < T::ZERO { -T::ONE } else { x + T::ZERO },
        integer: T::from(x > 0).wrapping_sub(T::from(x < 0)),
    }
    Square = op "square" (x) -> T, cost 1 { float: x * x, integer: x.wrapping_mul(x), checked: x.checked_mul(x) }
    Floor = op "floor" (x) -> T, cost 1 { float: x.floor(), integer: x }
    Ceil = op "ceil" (x) -> T, cost 1 { float: x.ceil(), integer: x }
    Round = op "round" (x) -> T, cost 2 { float: T::from_f64(x.convert::<f64>().round_ties_even()), integer: x }
    Sqrt = op "sqrt" (x) -> T, cost 5 { float: x.sqrt() }
    Rsqrt = op "rsqrt" (x) -> T, cost 9 { float: x.sqrt().recip() }
    Exp = op "exp" (x) -> T, cost 10 { float: math::exp::<S, T>(x), exact: x.exp() }
    Log = op "log" (x) -> T, cost 16 { float: math::log::<S, T>(x), exact: x.ln() }
    Log1p = op "log1p" (x) -> T, cost 22 { float: log1p::<S, T>(x), exact: x.ln_1p() }
    Sin = op "sin" (x) -> T, cost 20 { partial: (math::partial::sin::<S, T>(x), x.sin()), exact: x.sin() }
    Cos = op "cos" (x) -> T, cost 20 { partial: (math::partial::cos::<S, T>(x), x.cos()), exact: x.cos() }
    Tan = op "tan" (x) -> T, cost 300 { float: x.tan() }
    Asin = op "asin" (x) -> T, cost 200 { float: x.asin() }
    Acos = op "acos" (x) -> T, cost 200 { float: x.acos() }
    Atan = op "atan" (x) -> T, cost 200 { float: x.atan() }
    Atan2 = op "atan2" (y, x) -> T, cost 250 { float: y.atan2(x) }
    Sinh = op "sinh" (x) -> T, cost 200 { float: x.sinh() }
    Cosh = op "cosh" (x) -> T, cost 200 { float: x.cosh() }
    Asinh = op "asinh" (x) -> T, cost 300 { float: asinh(x) }
    Acosh = op "acosh" (x) -> T, cost 300 { float: acosh(x) }
    Atanh = op "atanh" (x) -> T, cost 300 { float: x.atanh() }
    Expm1 = op "expm1" (x) -> T, cost 200 { float: x.exp_m1() }
    Erf = op "erf" (x) -> T, cost 24 { float: math::erf::<S, T>(x) }

    Tanh = op "tanh" (x) -> T, cost 16 { float: math::tanh::<S, T>(x), exact: x.tanh() }
    Sigmoid = op "sigmoid" (x) -> T, cost 14 { float: math::sigmoid::<S, T>(x), exact: 1.0 / (1.0 + (-x).exp()) }
    Relu6 = op "relu6" (x) -> T, cost 2 { float: math::relu6(x), integer: x.clamp(0, 6) }
    HardSwish = op "hard_swish" (x) -> T, cost 3 { float: math::hard_swish(x) }
    Softplus = op "softplus" (x) -> T, cost 34 { float: x.max(T::ZERO) + log1p::<S, T>(math::exp::<S, T>(-x.abs())) }
    Elu = op "elu" (x) -> T, cost 24 {
        // exp(x) - 1 by way of tanh, which keeps its digits near zero.
        float: { let t = math::tanh::<S, T>(x * T::from_f64(0.5)); if x > T::ZERO { x } else { (t + t) / (T::ONE - t) } },
    }
    Gelu = custom "gelu" (x) -> T, cost 26 { float: math::gelu::<S, T>(x) }
    GeluSlope = op "gelu_slope" (x) -> T, cost 26 { float: math::gelu_slope::<S, T>(x) }
    GeluTanh = custom "gelu_tanh" (x) -> T, cost 18 { float: math::gelu_tanh::<S, T>(x) }

    Equal = custom "equal" (a, b) -> Bool, cost 2 { float: a == b, integer: a == b, boolean: a == b }
    NotEqual = custom "not_equal" (a, b) -> Bool, cost 2 { float: a != b, integer: a != b, boolean: a != b }
    Less = op "less" (a, b) -> Bool, cost 2 { float: a < b, integer: a < b }
    LessEqual = op "less_equal" (a, b) -> Bool, cost 2 { float: a <= b, integer: a <= b }
    Greater = op "greater" (a, b) -> Bool, cost 2 { float: a > b, integer: a > b }
    GreaterEqual = custom "greater_equal" (a, b) -> Bool, cost 2 { float: a >= b, integer: a >= b }
    IsNan = op "is_nan" (x) -> Bool, cost 2 { float: x.is_nan(), integer: false }
    IsFinite = op "is_finite" (x) -> Bool, cost 2 { float: x.is_finite(), integer: true }
    And = op "logical_and" (a, b) -> Bool, cost 1 { boolean: a & b != 0 }
    Or = op "logical_or" (a, b) -> Bool, cost 1 { boolean: a | b != 0 }
    Not = op "logical_not" (x) -> Bool, cost 1 { boolean: x == 0 }

    BitwiseAnd = custom "bitwise_and" (a, b) -> T, cost 1 { integer: a & b }
    BitwiseOr = custom "bitwise_or" (a, b) -> T, cost 1 { integer: a | b }
    BitwiseXor = custom "bitwise_xor" (a, b) -> T, cost 1 { integer: a ^ b }
    // A count that is negative, or beyond the width, shifts every bit out.
    LeftShift = custom "left_shift" (a, b) -> T, cost 4 { integer: a.unbounded_shl(b.try_into().unwrap_or(u32::MAX)) }
    RightShift = custom "right_shift" (a, b) -> T, cost 4 { integer: a.unbounded_shr(b.try_into().unwrap_or(u32::MAX)) }

    // The mean of integers sums these halves apart, as one 64-bit total could overflow.
    HighWord = custom "mean" (x) -> T, cost 1 { integer: x.wrapping_shr(32) }
    LowWord = custom "mean" (x) -> T, cost 1 { integer: x as u32 as T }
    MeanOfWords = custom "mean" (high, low, count) -> T, cost 200 {
        integer: ((i128::from(high) << 32) + i128::from(low as u64)).checked_div(count.into()).unwrap_or(0) as T,
    }
}}}
