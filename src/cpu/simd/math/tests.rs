use std::f64::consts::PI;

use super::*;
use crate::cpu::testing::vector::Random;
use crate::system::FloatMode;

#[cfg(target_arch = "x86_64")]
type Fused = pulp::x86::V3;
#[cfg(not(target_arch = "x86_64"))]
type Fused = pulp::Scalar128b;

/// Special values, every scale of magnitude, and the ranges where results vary or underflow.
fn arguments<T: Float>() -> Vec<T> {
    let mut random = Random::new(1);
    let mut xs = vec![T::ZERO, T::ONE, T::with_bits(1), T::min_positive_value(), T::max_value(), T::HIGHEST, T::nan()];
    for _ in 0..1500 {
        xs.extend([T::with_bits(random.bits()), T::with_bits(random.bits() % (2 << T::FRACTION_BITS))]);
        xs.extend([0.5, 2.0, 6.0, 40.0, 110.0, 760.0].map(|limit| T::from_f64(random.fraction() * limit)));
    }
    xs.iter().flat_map(|&x| [x, -x]).collect()
}

fn assert_within<T: Float>(function: fn(T) -> T, reference: fn(f64) -> f64, bound: fn(f64) -> f64) {
    // A double reference has an error of its own.
    let slack: f64 = by_width::<T>(0.0, 1.0).convert();
    for x in arguments::<T>() {
        let (actual, exact) = (function(x), reference(x.convert()));
        let rounded = T::from_f64(exact);
        let ulp: f64 = (rounded.abs().bits_plus(T::with_bits(1)) - rounded.abs()).convert();
        let error = (actual.convert::<f64>() - exact).abs() / ulp;
        let close = actual == rounded || error <= bound(x.convert()) + slack || (actual.is_nan() && exact.is_nan());
        assert!(close, "at {x:?}: {actual:?} is {error} ulp from {exact:?}");
    }
}

macro_rules! bounds {
    ($($test:ident: $function:ident, $reference:expr, $bound:expr;)+) => {$(
        #[test]
        fn $test() {
            assert_within($function::<pulp::Scalar, f32>, $reference, $bound);
            assert_within($function::<pulp::Scalar, f64>, $reference, $bound);
            assert_within($function::<Fused, f32>, $reference, $bound);
            assert_within($function::<Fused, f64>, $reference, $bound);
        }
    )+};
}

bounds! {
    exp_keeps_its_bound: exp, f64::exp, |_| 1.5;
    log_keeps_its_bound: log, f64::ln, |_| 1.5;
    tanh_keeps_its_bound: tanh, f64::tanh, |_| 3.0;
    sigmoid_keeps_its_bound: sigmoid, plain_sigmoid, |_| 3.0;
    erf_keeps_its_bound: erf, libm::erf, |_| 2.0;
    sin_keeps_its_bound: whole_sin, f64::sin, |_| 2.0;
    cos_keeps_its_bound: whole_cos, f64::cos, |_| 2.0;
    gelu_keeps_its_bound: gelu, plain_gelu, |_| 8.0;
    gelu_tanh_keeps_its_bound: gelu_tanh, |x| x.max(f64::MIN) * plain_sigmoid(2.0 * inner(x)), gelu_tanh_bound;
}

#[test]
fn gelu_in_place_keeps_the_same_bound() {
    let alone = |x: f32| {
        let mut values = [x];
        gelu_in_place(Target::single_row(&mut values));
        values[0]
    };
    assert_within(alone, plain_gelu, |_| 8.0);

    let grid = Vec::from_iter((-40_000..40_001).map(|step| step as f32 / 6001.0));
    let mut together = grid.clone();
    gelu_in_place(Target::single_row(&mut together));
    for (x, actual) in grid.into_iter().zip(together) {
        let exact = plain_gelu(x.into()) as f32;
        assert!(actual.abs().to_bits().abs_diff(exact.abs().to_bits()) <= 7, "at {x}: {actual} is not {exact}");
        assert_eq!(actual, alone(x), "the result at {x} depends on its neighbours");
    }
}

fn whole_sin<S: Simd, T: Float>(x: T) -> T {
    Some(partial::sin::<S, T>(x)).filter(|y| x.abs() < T::from_f64(1e6) || !y.is_nan()).unwrap_or(x.sin())
}

fn whole_cos<S: Simd, T: Float>(x: T) -> T {
    Some(partial::cos::<S, T>(x)).filter(|y| x.abs() < T::from_f64(1e6) || !y.is_nan()).unwrap_or(x.cos())
}

#[test]
fn pow_agrees_with_the_c_library_or_declines() {
    for exponent in [0.0, 0.5, -0.5, 1.0, 2.0, 3.0, -3.0, 7.25, 1e9, f32::INFINITY, f32::NEG_INFINITY, f32::NAN] {
        for base in arguments::<f32>() {
            let (actual, exact) = (partial::pow::<Fused, f32>(base, exponent), f64::from(base).powf(exponent.into()));
            let is_usual = base.is_normal() && exponent.is_finite() && !exact.is_nan();
            let close = actual.to_bits().abs_diff((exact as f32).to_bits()) <= 1;
            assert!(close || (actual.is_nan() && !is_usual), "{base} to the {exponent} is {exact}, not {actual}");
        }
    }
}

#[test]
fn gelu_slope_is_the_probability_plus_x_times_the_density() {
    for x in arguments::<f32>().into_iter().filter(|x| x.is_finite()) {
        let wide = f64::from(x);
        let exact = libm::erfc(-wide * FRAC_1_SQRT_2) / 2.0 + wide * (-wide * wide / 2.0).exp() / (2.0 * PI).sqrt();
        assert!((f64::from(gelu_slope::<Fused, f32>(x)) - exact).abs() <= 4.0 * f64::from(f32::EPSILON), "at {x}");
        assert!((gelu_slope::<Fused, f64>(wide) - exact).abs() <= 4.0 * f64::EPSILON, "at {x}");
    }
}

#[test]
fn a_level_is_the_nearest_byte_or_the_nearer_end() {
    let ties = (-300..300).map(|whole| whole as f32 + 0.5);
    for steps in arguments::<f32>().into_iter().chain(ties).filter(|steps| !steps.is_nan()) {
        let nearest = steps.round_ties_even() + 3.0;
        assert_eq!(to_level(steps, 3.0, 0.0), nearest as u8, "at {steps}");
        assert_eq!(to_level(steps, 3.0, -128.0) as i8, nearest as i8, "at {steps}");
    }
    assert_eq!(to_level(f32::NAN, 3.0, -128.0) as i8, i8::MIN);
}

fn plain_sigmoid(x: f64) -> f64 {
    if x < 0.0 { x.exp() / (1.0 + x.exp()) } else { 1.0 / (1.0 + (-x).exp()) }
}

fn plain_gelu(x: f64) -> f64 {
    if x.abs() > 50.0 {
        return x.max(0.0);
    }
    // One Taylor step mends the rounding of erfc's argument.
    let z = -x * FRAC_1_SQRT_2;
    let lost = (-x).mul_add(FRAC_1_SQRT_2, -z) + x * 4.833646656726457e-17;
    let tail = libm::erfc(z) - lost * FRAC_2_SQRT_PI * (-z * z).exp();
    // A subnormal erfc has too few digits, and there the asymptotic series is exact enough.
    if tail > 1e-300 {
        return x * (tail / 2.0);
    }
    let series = (1..8).rev().fold(1.0, |sum, n| 1.0 - f64::from(2 * n - 1) / (x * x) * sum);
    -series / (2.0 * PI).sqrt() * (1.0 - x.mul_add(x, -(x * x)) / 2.0) * (-x * x / 2.0).exp()
}

fn inner(x: f64) -> f64 {
    (2.0 / PI).sqrt() * (x + 0.044715 * x.powi(3))
}

fn gelu_tanh_bound(x: f64) -> f64 {
    4.0 - 8.0 * inner(x).min(0.0)
}

fn assert_exact_points<S: Simd, T: Float>() {
    let (zero, one, far) = (T::ZERO, T::ONE, T::from_f64(800.0));
    assert_eq!([exp::<S, T>(zero), exp::<S, T>(-far), exp::<S, T>(far)], [one, zero, T::HIGHEST]);
    assert_eq!([log::<S, T>(one), log::<S, T>(-zero)], [zero, T::LOWEST]);
    assert_eq!([-far, zero, far].map(sigmoid::<S, T>), [zero, T::from_f64(0.5), one]);
    for odd in [tanh::<S, T>, erf::<S, T>] {
        assert_eq!([-far, zero, far].map(odd), [-one, zero, one]);
        assert!(odd(-zero).is_sign_negative() && odd(zero).is_sign_positive());
    }
    for ramp in [gelu::<S, T>, gelu_tanh::<S, T>] {
        assert_eq!([T::LOWEST, -far, zero, far, T::HIGHEST].map(ramp), [zero, zero, zero, far, T::HIGHEST]);
    }
}

#[test]
fn zero_and_saturation_are_exact_whether_or_not_subnormals_are_flushed() {
    for flush in [false, true] {
        let _mode = FloatMode::flushing(flush);
        assert_exact_points::<pulp::Scalar, f32>();
        assert_exact_points::<pulp::Scalar, f64>();
        assert_exact_points::<Fused, f32>();
        assert_exact_points::<Fused, f64>();
    }
}
