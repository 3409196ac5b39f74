//! The elementwise ops. An entry here is all that the engine needs of a new one.

use super::formula::{Formula, first_word, formulas};
use super::{Family, Role};
use crate::cpu::simd::math;
use crate::cpu::simd::number::Float;
use crate::tensor::Bool;

formulas! {
    ADD = op "add" (a, b) -> T, cost 1 { float: a + b, integer: a.wrapping_add(b) }
    SUB = op "sub" (a, b) -> T, cost 1 { float: a - b, integer: a.wrapping_sub(b) }
    MUL = op "mul" (a, b) -> T, cost 1 { float: a * b, integer: a.wrapping_mul(b) }
    DIV = custom "div" (a, b) -> T, cost 4 { float: a / b, integer: floor_divide(a, b) }
    FLOOR_DIV = custom "floor_div" (a, b) -> T, cost 5 { float: (a / b).floor(), integer: floor_divide(a, b) }
    MOD = custom "mod" (a, b) -> T, cost 200 {
        float: { let rest = a % b; if rest != T::ZERO && (rest < T::ZERO) != (b < T::ZERO) { rest + b } else { rest } },
        integer: a.wrapping_sub(floor_divide(a, b).wrapping_mul(b)),
    }
    POW = custom "pow" (a, b) -> T, cost 300 { float: a.powf(b), integer: power(a, b) }
    SQUARED_DIFFERENCE = op "squared_difference" (a, b) -> T, cost 1 {
        float: (a - b) * (a - b), integer: a.wrapping_sub(b).wrapping_mul(a.wrapping_sub(b)),
    }
    MAX = op "max maximum" (a, b) -> T, cost 1 { float: if (a < b) | b.is_nan() { b } else { a }, integer: a.max(b) }
    MIN = op "min minimum" (a, b) -> T, cost 1 { float: if (a > b) | b.is_nan() { b } else { a }, integer: a.min(b) }

    NEGATE = op "negate neg" (x) -> T, cost 1 { float: -x, integer: x.wrapping_neg() }
    ABS = op "abs" (x) -> T, cost 1 { float: x.abs(), integer: if x < 0 { x.wrapping_neg() } else { x } }
    SIGN = op "sign" (x) -> T, cost 2 {
        float: if x > T::ZERO { T::ONE } else if x < T::ZERO { -T::ONE } else { x + T::ZERO },
        integer: T::from(x > 0).wrapping_sub(T::from(x < 0)),
    }
    SQUARE = op "square" (x) -> T, cost 1 { float: x * x, integer: x.wrapping_mul(x) }
    FLOOR = op "floor" (x) -> T, cost 1 { float: x.floor(), integer: x }
    CEIL = op "ceil" (x) -> T, cost 1 { float: x.ceil(), integer: x }
    ROUND = op "round" (x) -> T, cost 2 { float: T::from_f64(x.convert::<f64>().round_ties_even()), integer: x }
    SQRT = op "sqrt" (x) -> T, cost 5 { float: x.sqrt() }
    RSQRT = op "rsqrt" (x) -> T, cost 9 { float: x.sqrt().recip() }
    EXP = op "exp" (x) -> T, cost 10 { float: math::exp::<S, T>(x), exact: x.exp() }
    LOG = op "log" (x) -> T, cost 16 { float: math::log::<S, T>(x), exact: x.ln() }
    LOG1P = op "log1p" (x) -> T, cost 22 { float: log1p::<S, T>(x), exact: x.ln_1p() }
    SIN = op "sin" (x) -> T, cost 200 { float: x.sin() }
    COS = op "cos" (x) -> T, cost 200 { float: x.cos() }
    TAN = op "tan" (x) -> T, cost 300 { float: x.tan() }
    ASIN = op "asin" (x) -> T, cost 200 { float: x.asin() }
    ACOS = op "acos" (x) -> T, cost 200 { float: x.acos() }
    ATAN = op "atan" (x) -> T, cost 200 { float: x.atan() }
    ERF = op "erf" (x) -> T, cost 24 { float: math::erf::<S, T>(x) }

    TANH = op "tanh" (x) -> T, cost 16 { float: math::tanh::<S, T>(x), exact: x.tanh() }
    SIGMOID = op "sigmoid" (x) -> T, cost 14 { float: math::sigmoid::<S, T>(x), exact: 1.0 / (1.0 + (-x).exp()) }
    RELU6 = op "relu6" (x) -> T, cost 2 { float: num_traits::clamp(x, T::ZERO, T::from_f64(6.0)), integer: x.clamp(0, 6) }
    SOFTPLUS = op "softplus" (x) -> T, cost 34 { float: x.max(T::ZERO) + log1p::<S, T>(math::exp::<S, T>(-x.abs())) }
    ELU = op "elu" (x) -> T, cost 24 {
        // exp(x) - 1 by way of tanh, which keeps its digits near zero.
        float: { let t = math::tanh::<S, T>(x * T::from_f64(0.5)); if x > T::ZERO { x } else { (t + t) / (T::ONE - t) } },
    }
    GELU = custom "gelu" (x) -> T, cost 26 { float: math::gelu::<S, T>(x) }
    GELU_TANH = custom "gelu_tanh" (x) -> T, cost 18 { float: math::gelu_tanh::<S, T>(x) }

    EQUAL = custom "equal" (a, b) -> Bool, cost 2 { float: a == b, integer: a == b, boolean: a == b }
    NOT_EQUAL = custom "not_equal" (a, b) -> Bool, cost 2 { float: a != b, integer: a != b, boolean: a != b }
    LESS = op "less" (a, b) -> Bool, cost 2 { float: a < b, integer: a < b }
    LESS_EQUAL = op "less_equal" (a, b) -> Bool, cost 2 { float: a <= b, integer: a <= b }
    GREATER = op "greater" (a, b) -> Bool, cost 2 { float: a > b, integer: a > b }
    GREATER_EQUAL = custom "greater_equal" (a, b) -> Bool, cost 2 { float: a >= b, integer: a >= b }
    IS_NAN = op "is_nan" (x) -> Bool, cost 2 { float: x.is_nan(), integer: false }
    IS_FINITE = op "is_finite" (x) -> Bool, cost 2 { float: x.is_finite(), integer: true }
    AND = op "logical_and" (a, b) -> Bool, cost 1 { boolean: a & b != 0 }
    OR = op "logical_or" (a, b) -> Bool, cost 1 { boolean: a | b != 0 }
    NOT = op "logical_not" (x) -> Bool, cost 1 { boolean: x == 0 }
}

/// Rounds down, and wraps for the smallest integer over -1. The op has refused a divisor of zero.
#[inline(always)]
fn floor_divide<T: num_traits::PrimInt>(a: T, b: T) -> T {
    let Some(quotient) = a.checked_div(&b) else { return a };
    if quotient * b != a && (a < T::zero()) != (b < T::zero()) { quotient - T::one() } else { quotient }
}

fn power<T: num_traits::PrimInt + num_traits::WrappingMul>(mut base: T, mut exponent: T) -> T {
    let mut result = T::one();
    while exponent > T::zero() {
        if exponent & T::one() == T::one() {
            result = result.wrapping_mul(&base);
        }
        (base, exponent) = (base.wrapping_mul(&base), exponent >> 1);
    }
    result
}

/// The last term gives back what rounding `1 + x` lost.
#[inline(always)]
fn log1p<S: pulp::Simd, T: Float>(x: T) -> T {
    let sum = T::ONE + x;
    let lost = (x - (sum - T::ONE)) / sum;
    math::log::<S, T>(sum) + if lost.is_finite() { lost } else { T::ZERO }
}
