//! The transforms, on a vector of channels at a time.
//!
//! The interpolation points are 0, `A`, `-A`, `B`, `-B` and infinity. With the usual 1 and 2 for `A` and `B`, the
//! rounding error would be several times as large (Barabasz and others, 2020).

use std::f64::consts::{FRAC_1_SQRT_2 as A, SQRT_2 as B};

use pulp::Simd;

use crate::cpu::simd::lanes::Lanes;
use crate::cpu::simd::number::Float;

/// The reciprocals of the Lagrange denominators at `A` and `B`.
const AT_A: f64 = -2.0 / 3.0;
const AT_B: f64 = 1.0 / 6.0;

#[derive(Clone, Copy)]
pub struct Transforms<S, T>(pub Lanes<S, T>);

/// An array of an expression's values at each index. Loops would keep a tile in memory, and clear that first.
macro_rules! unrolled {
    (3, $($rest:tt)+) => { unrolled!([0, 1, 2], $($rest)+) };
    (4, $($rest:tt)+) => { unrolled!([0, 1, 2, 3], $($rest)+) };
    (6, $($rest:tt)+) => { unrolled!([0, 1, 2, 3, 4, 5], $($rest)+) };
    ([$($at:literal),+], |$index:ident| $value:expr) => { [$({ let $index: usize = $at; $value }),+] };
}

/// Applies a transform of `$from` values into `$to` along both axes. `$read` gives the value at a row and a column, and
/// `$write` takes the result for one.
macro_rules! both_axes {
    ($it:ident.$transform:ident, $from:tt => $to:tt, |$r:ident, $c:ident| $read:expr, |$value:ident| $write:expr) => {{
        let columns = unrolled!($from, |$c| $it.$transform(unrolled!($from, |$r| $read)));
        unrolled!($to, |$r| {
            let row = $it.$transform(unrolled!($from, |$c| columns[$c][$r]));
            for ($c, $value) in row.into_iter().enumerate() {
                $write;
            }
        });
    }};
}
pub(super) use {both_axes, unrolled};

impl<S: Simd, T: Float> Transforms<S, T> {
    /// `factor * x + term`.
    #[inline(always)]
    fn axpy(self, factor: f64, x: S::f32s, term: S::f32s) -> S::f32s {
        self.0.mul_add(self.0.splat(T::from_f64(factor)), x, term)
    }

    #[inline(always)]
    fn scaled(self, factor: f64, x: S::f32s) -> S::f32s {
        self.0.mul(self.0.splat(T::from_f64(factor)), x)
    }

    #[inline(always)]
    pub fn input(self, [d0, d1, d2, d3, d4, d5]: [S::f32s; 6]) -> [S::f32s; 6] {
        let (even_a, odd_a) = (self.axpy(-2.0, d2, d4), self.axpy(-2.0, d1, d3));
        let (even_b, odd_b) = (self.axpy(-0.5, d2, d4), self.axpy(-0.5, d1, d3));
        [
            self.axpy(-2.5, d2, self.0.add(d0, d4)),
            self.axpy(A, odd_a, even_a),
            self.axpy(-A, odd_a, even_a),
            self.axpy(B, odd_b, even_b),
            self.axpy(-B, odd_b, even_b),
            self.axpy(-2.5, d3, self.0.add(d1, d5)),
        ]
    }

    #[inline(always)]
    pub fn filter(self, [g0, g1, g2]: [S::f32s; 3]) -> [S::f32s; 6] {
        let (even_a, even_b) = (self.scaled(AT_A, self.axpy(0.5, g2, g0)), self.scaled(AT_B, self.axpy(2.0, g2, g0)));
        [
            g0,
            self.axpy(A * AT_A, g1, even_a),
            self.axpy(-A * AT_A, g1, even_a),
            self.axpy(B * AT_B, g1, even_b),
            self.axpy(-B * AT_B, g1, even_b),
            g2,
        ]
    }

    #[inline(always)]
    pub fn output(self, products: [S::f32s; 6]) -> [S::f32s; 4] {
        let [even_a, odd_a, even_b, odd_b] = self.halves(products);
        [
            self.0.add(self.0.add(even_a, even_b), products[0]),
            self.axpy(A, odd_a, self.scaled(B, odd_b)),
            self.axpy(0.5, even_a, self.scaled(2.0, even_b)),
            self.axpy(0.5 * A, odd_a, self.axpy(2.0 * B, odd_b, products[5])),
        ]
    }

    /// The adjoint of [`Self::output`].
    #[inline(always)]
    pub fn output_gradient(self, [y0, y1, y2, y3]: [S::f32s; 4]) -> [S::f32s; 6] {
        let (even_a, odd_a) = (self.axpy(0.5, y2, y0), self.axpy(0.5, y3, y1));
        let (even_b, odd_b) = (self.axpy(2.0, y2, y0), self.axpy(2.0, y3, y1));
        [
            y0,
            self.axpy(A, odd_a, even_a),
            self.axpy(-A, odd_a, even_a),
            self.axpy(B, odd_b, even_b),
            self.axpy(-B, odd_b, even_b),
            y3,
        ]
    }

    /// The adjoint of [`Self::filter`].
    #[inline(always)]
    pub fn filter_gradient(self, products: [S::f32s; 6]) -> [S::f32s; 3] {
        let [even_a, odd_a, even_b, odd_b] = self.halves(products);
        [
            self.axpy(AT_A, even_a, self.axpy(AT_B, even_b, products[0])),
            self.axpy(A * AT_A, odd_a, self.scaled(B * AT_B, odd_b)),
            self.axpy(0.5 * AT_A, even_a, self.axpy(2.0 * AT_B, even_b, products[5])),
        ]
    }

    /// The sums and differences of the values at opposite points.
    #[inline(always)]
    fn halves(self, [_, a, minus_a, b, minus_b, _]: [S::f32s; 6]) -> [S::f32s; 4] {
        [self.0.add(a, minus_a), self.0.sub(a, minus_a), self.0.add(b, minus_b), self.0.sub(b, minus_b)]
    }
}
