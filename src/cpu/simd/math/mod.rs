//! Elementary functions without branches or calls, so that a loop over one vectorises.
//!
//! Each states its largest error in units in the last place (ulp). NaN gives NaN, and infinities give the limits.

pub mod partial;
#[cfg(target_arch = "x86_64")]
mod piecewise;
mod polynomials;
#[cfg(test)]
mod tests;

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LOG2_E, SQRT_2};

use crate::cpu::movement::target::Target;
use crate::cpu::simd::number::Float;
use crate::cpu::simd::{Simd, has_fma};
use crate::vectorized;
use polynomials::{ERF, EXP, LOG, LOG_ERFC, NORMAL_TAIL, TANH};

/// Within 1.5 ulp.
#[inline(always)]
pub fn exp<S: Simd, T: Float>(x: T) -> T {
    let x = at_most(at_least(x, exp_underflow()), by_width(89.0, 710.0));
    let (biased, r) = split_off_powers_of_two::<S, T>(x, 2 * T::EXPONENT_BIAS);
    // 2^n may be out of range when the result is not, so it is applied in two halves.
    let half = biased.bits_right(1);
    exp_near_zero::<S, T>(T::ONE, r) * into_exponent(half) * into_exponent(biased.bits_minus(half))
}

/// [`exp`], which is cheaper for not clamping. It is right only where the result is a normal number or `x` is NaN.
#[inline(always)]
pub fn exp_in_range<S: Simd, T: Float>(x: T) -> T {
    let (biased, r) = split_off_powers_of_two::<S, T>(x, T::EXPONENT_BIAS);
    exp_near_zero::<S, T>(T::ONE, r) * into_exponent(biased)
}

/// [`exp`] for `x <= 0`, which is cheaper.
#[inline(always)]
pub fn exp_of_negative<S: Simd, T: Float>(x: T) -> T {
    // Moving 2^64 from one factor to the other keeps both normal when their product is not.
    let (biased, r) = split_off_powers_of_two::<S, T>(at_least(x, exp_underflow()), T::EXPONENT_BIAS + 64);
    exp_near_zero::<S, T>(power_of_two(-64), r) * into_exponent(biased)
}

/// Within 1.5 ulp.
#[inline(always)]
pub fn log<S: Simd, T: Float>(x: T) -> T {
    let (subnormal, half) = (x < T::min_positive_value(), T::from_f64(0.5));
    let normal = if subnormal { x * power_of_two(64) } else { x };

    // x = 2^n (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
    let lowest = T::from_f64(FRAC_1_SQRT_2);
    let moved = normal.bits_plus(T::ONE.bits_minus(lowest));
    let f = moved.bits_and(T::with_bits((1 << T::FRACTION_BITS) - 1)).bits_plus(lowest) - T::ONE;
    let zero = rounder::<T>(T::EXPONENT_BIAS + 64);
    let zero = if subnormal { zero } else { rounder(T::EXPONENT_BIAS) };
    let n = moved.bits_right(T::FRACTION_BITS).bits_plus(rounder(0)) - zero;

    let (s, half_square) = (f / (f + T::from_f64(2.0)), half * f * f);
    let (ln2_high, ln2_low) = ln2::<T>();
    let small = s.fma::<S>(LOG.at::<S, T>(s * s).fma::<S>(s * s, half_square), n * ln2_low);
    let finite = n.fma::<S>(ln2_high, f - (half_square - small));

    let positive = if x < T::infinity() { finite } else { x };
    let otherwise = if x == T::ZERO { T::neg_infinity() } else { T::nan() };
    if x > T::ZERO { positive } else { otherwise }
}

/// Within 3 ulp.
#[inline(always)]
pub fn tanh<S: Simd, T: Float>(x: T) -> T {
    // For |x| = n ln(2) / 2 + h, the addition formula needs only 2^n and tanh(h).
    let (magnitude, half) = (at_most(x.abs(), by_width(10.0, 20.0)), T::from_f64(0.5));
    let biased = magnitude.fma::<S>(T::from_f64(2.0 * LOG2_E), rounder(T::EXPONENT_BIAS));
    let (n, (high, low)) = (biased - rounder(T::EXPONENT_BIAS), ln2::<T>());
    // The error of a rounded ln(2) grows with n, but tanh flattens faster, so it does not show.
    let h = if has_fma::<S>() {
        n.mul_add(-(high + low) * half, magnitude)
    } else {
        magnitude - n * (high * half) - n * (low * half)
    };
    let (t, power) = (tanh_near_zero::<S, T>(h), into_exponent(biased));
    let (less, more) = (power - T::ONE, power + T::ONE);
    (more.fma::<S>(t, less) / less.fma::<S>(t, more)).bits_or(x.bits_and(-T::ZERO))
}

/// Within 3 ulp.
#[inline(always)]
pub fn sigmoid<S: Simd, T: Float>(x: T) -> T {
    let x = at_most(at_least(x, exp_underflow()), by_width(20.0, 40.0));
    // Scaling both sides of the fraction keeps exp(-x) finite for as long as the result is not zero.
    let (scale, zero, (high, low)) = (power_of_two(-64), rounder(T::EXPONENT_BIAS - 64), ln2::<T>());
    let biased = x.fma::<S>(T::from_f64(-LOG2_E), zero);
    let r = -(biased - zero).fma::<S>(low, (biased - zero).fma::<S>(high, x));
    scale / exp_near_zero::<S, T>(T::ONE, r).fma::<S>(into_exponent(biased), scale)
}

/// Within 2 ulp.
#[inline(always)]
pub fn erf<S: Simd, T: Float>(x: T) -> T {
    let a = at_most(x.abs(), by_width(4.0, 6.0));
    let near = ERF.at::<S, T>(a * a).fma::<S>(a, a);
    let far = if size_of::<T>() == 4 {
        T::ONE - exp_in_range::<S, T>(LOG_ERFC.at::<S, T>(a - T::ONE))
    } else {
        let tail = normal_tail_ratio::<S, T>(a * T::from_f64(SQRT_2)) * T::from_f64(-2.0);
        tail.fma::<S>(exp_of_negative::<S, T>(-a * a), T::ONE)
    };
    (if a < T::ONE { near } else { far }).copysign(x)
}

/// `x P(Z < x)` for a standard normal `Z`. Within 8 ulp, in the negative tail too.
#[inline(always)]
pub fn gelu<S: Simd, T: Float>(x: T) -> T {
    let a = at_most(x.abs(), by_width(14.5, 38.7));
    let fraction = a / (a + T::from_f64(4.0));
    let ratio_times_a = NORMAL_TAIL.at::<S, T>(fraction + fraction - T::ONE) * fraction;
    let (power, rest) = gaussian_factors::<S, T>(a);
    (-ratio_times_a * power).fma::<S>(rest, at_least(x, T::ZERO))
}

/// [`gelu`] of each value, by the quickest method that the processor has.
pub fn gelu_in_place<T: Float>(mut rows: Target<T>) {
    #[cfg(target_arch = "x86_64")]
    if let (4, pulp::Arch::V4(simd)) = (size_of::<T>(), super::arch()) {
        return simd.vectorize(super::once(
            #[inline(always)]
            || piecewise::gelu_in_place(simd, rows),
        ));
    }
    vectorized!(simd => for row in rows.rows() {
        gelu_of_each(simd, row);
    });
}

#[inline(always)]
fn gelu_of_each<S: Simd, T: Float>(_: S, values: &mut [T]) {
    for value in values {
        *value = gelu::<S, T>(*value);
    }
}

/// The derivative of [`gelu`]. Within 4 ulp of 1.
#[inline(always)]
pub fn gelu_slope<S: Simd, T: Float>(x: T) -> T {
    let a = at_most(x.abs(), by_width(14.5, 38.7));
    let ratio = a.fma::<S>(T::from_f64(-FRAC_2_SQRT_PI * FRAC_1_SQRT_2 / 2.0), normal_tail_ratio::<S, T>(a));
    let at_minus_a = ratio * exp_of_negative::<S, T>(a * a * T::from_f64(-0.5));
    if x > T::ZERO { T::ONE - at_minus_a } else { at_minus_a }
}

/// `x (1 + tanh(u)) / 2`, where `u = sqrt(2 / pi) (x + 0.044715 x^3)`. Within 4 ulp for positive `x`. For negative
/// `x` the rounding of `u` adds up to `8 |u|` ulp, as long as `exp(2 u)` is a normal number.
#[inline(always)]
pub fn gelu_tanh<S: Simd, T: Float>(x: T) -> T {
    const SLOPE: f64 = SQRT_2 * FRAC_2_SQRT_PI;
    let x = at_least(x, T::from_f64(-30.0));
    x * sigmoid::<S, T>(x * (x * x).fma::<S>(T::from_f64(0.044715 * SLOPE), T::from_f64(SLOPE)))
}

#[inline(always)]
pub fn relu6<T: Float>(x: T) -> T {
    at_most(at_least(x, T::ZERO), T::from_f64(6.0))
}

#[inline(always)]
pub fn hard_swish<T: Float>(x: T) -> T {
    let gate = x * T::from_f64(1.0 / 6.0) + T::from_f64(0.5);
    x * at_most(at_least(gate, T::ZERO), T::ONE)
}

/// The bits of the byte nearest to `steps`, ties to even, plus a whole `zero`. It saturates to the 256 integers from
/// `lowest` on, and NaN gives the lowest.
#[inline(always)]
pub fn to_level(steps: f32, zero: f32, lowest: f32) -> u8 {
    let floor = rounder::<f32>(0) + lowest;
    let level = steps + rounder::<f32>(0) + zero;
    at_most(if level > floor { level } else { floor }, floor + 255.0).to_bits() as u8
}

#[inline(always)]
fn by_width<T: Float>(single: f64, double: f64) -> T {
    T::from_f64(if size_of::<T>() == 4 { single } else { double })
}

/// A lower clamp that keeps NaN, and is one instruction on x86. `max` drops NaN, and takes several.
#[inline(always)]
fn at_least<T: Float>(x: T, bound: T) -> T {
    if bound > x { bound } else { x }
}

#[inline(always)]
fn at_most<T: Float>(x: T, bound: T) -> T {
    if bound < x { bound } else { x }
}

/// The exponential of this rounds to zero.
#[inline(always)]
fn exp_underflow<T: Float>() -> T {
    by_width(-104.0, -746.0)
}

/// ln(2) as a high and a low part. The high part has so few bits that its product with any exponent is exact.
#[inline(always)]
fn ln2<T: Float>() -> (T, T) {
    (by_width(0.693359375, 0.6931471803691238), by_width(-2.1219444005469057e-4, 1.9082149292705877e-10))
}

#[inline(always)]
fn power_of_two<T: Float>(n: i32) -> T {
    into_exponent(T::with_bits(T::EXPONENT_BIAS.wrapping_add_signed(n).into()))
}

/// The power of two whose exponent field is the low bits of `biased`.
#[inline(always)]
fn into_exponent<T: Float>(biased: T) -> T {
    biased.bits_left(T::FRACTION_BITS)
}

/// Adding a number to this rounds it to a whole `n`, and leaves `n + bias` in the low bits.
#[inline(always)]
fn rounder<T: Float>(bias: u32) -> T {
    T::from_u64((3 << (T::FRACTION_BITS - 1)) + u64::from(bias))
}

/// For `x = n ln(2) + r`, gives a number whose low bits are `n + bias`, and `r`.
#[inline(always)]
fn split_off_powers_of_two<S: Simd, T: Float>(x: T, bias: u32) -> (T, T) {
    let biased = x.fma::<S>(T::from_f64(LOG2_E), rounder(bias));
    let (n, (high, low)) = (biased - rounder(bias), ln2::<T>());
    (biased, n.fma::<S>(-low, n.fma::<S>(-high, x)))
}

#[inline(always)]
fn exp_near_zero<S: Simd, T: Float>(scale: T, r: T) -> T {
    EXP.scaled_at::<S, T>(scale, r).fma::<S>(r, scale).fma::<S>(r, scale)
}

#[inline(always)]
fn tanh_near_zero<S: Simd, T: Float>(h: T) -> T {
    TANH.at::<S, T>(h * h).fma::<S>(h * h * h, h)
}

/// `exp(-a^2 / 2)` as a power of two and the rest, down to a little past underflow. The exponential would magnify the
/// square's rounding error, so the square is rounded only once its multiple of ln(2) is out.
#[inline(always)]
fn gaussian_factors<S: Simd, T: Float>(a: T) -> (T, T) {
    let (zero, two, (high, low)) = (rounder(T::EXPONENT_BIAS + 64), T::from_f64(2.0), ln2::<T>());
    let biased = (a * a).fma::<S>(T::from_f64(-LOG2_E / 2.0), zero);
    let n = biased - zero;
    let rest = n.fma::<S>(two * low, square_plus::<S, T>(a, n * (two * high)));
    (into_exponent(biased), exp_near_zero::<S, T>(power_of_two(-64), rest * T::from_f64(-0.5)))
}

/// `exp(a^2 / 2) P(Z > a)`
#[inline(always)]
fn normal_tail_ratio<S: Simd, T: Float>(a: T) -> T {
    let inverse = (a + T::from_f64(4.0)).recip();
    NORMAL_TAIL.at::<S, T>((a + a).fma::<S>(inverse, -T::ONE)) * inverse
}

/// `a^2 + term`, where the two nearly cancel.
#[inline(always)]
fn square_plus<S: Simd, T: Float>(a: T, term: T) -> T {
    if has_fma::<S>() {
        return a.mul_add(a, term);
    }
    let high = a.bits_and(T::with_bits(u64::MAX << (T::FRACTION_BITS / 2 + 1)));
    (high * high + term) + (a - high) * (a + high)
}
