//! Functions that cover their usual arguments, and give NaN for the rest, which the C library must then take.

use std::f64::consts::FRAC_2_PI;

use super::polynomials::{COS, SIN};
use super::{exp, log, rounder};
use crate::cpu::simd::Simd;
use crate::cpu::simd::number::Float;

/// Parts of pi / 2, the first three so short that their products with a count of quarter turns are exact.
const QUARTER_TURN: [f64; 4] = [1.5707963267341256, 6.077100506303966e-11, 2.0222662487111665e-21, 8.4784276603689e-32];
const LARGEST_ANGLE: f64 = 1e6;

/// Within 2 ulp.
#[inline(always)]
pub fn sin<S: Simd, T: Float>(x: T) -> T {
    if x == T::ZERO { x } else { shifted_sin::<S, T>(x, 0) }
}

/// Within 2 ulp.
#[inline(always)]
pub fn cos<S: Simd, T: Float>(x: T) -> T {
    shifted_sin::<S, T>(x, 1)
}

/// The sine of `x` and some quarter turns, by Cody and Waite's reduction.
#[inline(always)]
fn shifted_sin<S: Simd, T: Float>(x: T, quarters: u32) -> T {
    let biased = x.fma::<S>(T::from_f64(FRAC_2_PI), rounder(quarters));
    let (n, wide): (f64, f64) = ((biased - rounder(quarters)).convert(), x.convert());
    let [first, second, third, fourth] = QUARTER_TURN;
    let near = n.fma::<S>(-second, n.fma::<S>(-first, wide));
    let r = T::from_f64(if size_of::<T>() == 4 { near } else { near - n.fma::<S>(third, n * fourth) });
    let square = r * r;
    let (sine, cosine) =
        (SIN.at::<S, T>(square).fma::<S>(square * r, r), COS.at::<S, T>(square).fma::<S>(square, T::ONE));
    // The lowest bit of the count picks the function, and the next its sign.
    let sign_of = |bit: u32| T::ONE.copysign(biased.bits_left(8 * size_of::<T>() as u32 - 1 - bit));
    let value = if sign_of(0) < T::ZERO { cosine } else { sine } * sign_of(1);
    if x.abs() <= T::from_f64(LARGEST_ANGLE) { value } else { T::nan() }
}

/// Within 1 ulp. In float64 it covers only squares and cubes, as a logarithm of that width has too few digits.
#[inline(always)]
pub fn pow<S: Simd, T: Float>(base: T, exponent: T) -> T {
    if size_of::<T>() == 8 {
        let factor = if exponent == T::from_f64(3.0) { base } else { T::nan() };
        return base * base * if exponent == T::from_f64(2.0) { T::ONE } else { factor };
    }
    let magnitude = T::from_f64(exp::<S, f64>(log::<S, f64>(base.abs().convert()) * exponent.convert::<f64>()));
    let half = exponent * T::from_f64(0.5);
    let signed = if half.floor() == half { magnitude } else { magnitude.copysign(base) };
    let fractional = if base > T::ZERO { magnitude } else { T::nan() };
    if exponent.floor() == exponent { signed } else { fractional }
}
