//! Running sums and products along one axis, each taken strictly in order.

use std::ops::{Add, Mul};

use crate::context::Workers;
use crate::error::Result;
use crate::ir::Reducer;
use crate::tensor::{Number, Scratch};

/// How many elements pass between two interrupt checks.
const BETWEEN_CHECKS: usize = 1 << 18;

/// An element, with the type and the arithmetic of its running total.
pub trait Accumulate: Number {
    type Total: Number;

    fn plus(total: Self::Total, term: Self::Total) -> Self::Total;
    fn times(total: Self::Total, term: Self::Total) -> Self::Total;
}

macro_rules! accumulate {
    ($plus:ident, $times:ident: $($type:ty => $total:ty),+) => {$(
        impl Accumulate for $type {
            type Total = $total;

            #[inline(always)]
            fn plus(total: $total, term: $total) -> $total {
                total.$plus(term)
            }

            #[inline(always)]
            fn times(total: $total, term: $total) -> $total {
                total.$times(term)
            }
        }
    )+};
}

// A total in `f32` would drift.
accumulate!(add, mul: f32 => f64, f64 => f64);
accumulate!(wrapping_add, wrapping_mul: u8 => u8, u16 => u16, u32 => u32, u64 => u64);

/// `around` is the sizes before, along and after the axis. An `exclusive` result leaves out its own element.
pub fn scan<T: Accumulate>(
    reducer: Reducer,
    around: (usize, usize, usize),
    exclusive: bool,
    reverse: bool,
    x: &[T],
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let (_, len, inner) = around;
    let identity = T::Total::from_i64((reducer == Reducer::Product).into());
    let scan = Scan { len, inner, exclusive, reverse, identity, workers };
    let cycles = if inner < 8 { 4 * x.len() } else { x.len() };
    workers.for_rows(out, len * inner, cycles, |first, out| {
        let totals = &mut Scratch::new(inner)?[..];
        let mut matrices = x[first * len * inner..].chunks(len * inner).zip(out.chunks_mut(len * inner));
        match reducer {
            Reducer::Sum => matrices.try_for_each(|(x, out)| scan.run(x, out, totals, T::plus)),
            Reducer::Product => matrices.try_for_each(|(x, out)| scan.run(x, out, totals, T::times)),
            Reducer::Max | Reducer::Min => unreachable!("only sums and products are scanned"),
        }
    })
}

struct Scan<'a, T> {
    len: usize,
    inner: usize,
    exclusive: bool,
    reverse: bool,
    identity: T,
    workers: &'a Workers,
}

impl<T: Number> Scan<'_, T> {
    #[inline]
    fn row(&self, step: usize) -> usize {
        if self.reverse { self.len - 1 - step } else { step }
    }

    fn run<E: Number>(&self, x: &[E], out: &mut [E], totals: &mut [T], combine: impl Fn(T, T) -> T) -> Result<()> {
        let (inner, lag) = (self.inner, usize::from(self.exclusive));
        let first = self.row(0) * inner;
        for (total, column) in totals.iter_mut().zip(first..) {
            *total = if self.exclusive { self.identity } else { x[column].convert() };
            out[column] = total.convert();
        }
        let mut total = totals[0];
        for step in 1..self.len {
            if (step * inner) % BETWEEN_CHECKS < inner {
                self.workers.check()?;
            }
            let (to, terms) = (self.row(step) * inner, self.row(step - lag) * inner);
            if inner == 1 {
                total = combine(total, x[terms].convert());
                out[to] = total.convert();
                continue;
            }
            for ((total, out), term) in totals.iter_mut().zip(&mut out[to..]).zip(&x[terms..]) {
                *total = combine(*total, term.convert());
                *out = total.convert();
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array3, Axis};
    use proptest::prelude::*;

    use super::*;
    use crate::cpu::testing::vector::*;

    proptest! {
        #![proptest_config(cases(150))]

        #[test]
        fn matches_a_plain_loop_to_the_bit(
            around in (0..12usize, 0..90usize, prop_oneof![0..3usize, 3..40usize]),
            [product, exclusive, reverse]: [bool; 3], threads in 1..4usize, seed: u64
        ) {
            let x = Random::new(seed).floats::<f32>(around.0 * around.1 * around.2, 2.0);
            let mut expected = Array3::from_shape_vec(around, x.clone()).unwrap();
            for mut lane in expected.lanes_mut(Axis(1)) {
                if reverse {
                    lane.invert_axis(Axis(0));
                }
                lane.into_iter().fold(f64::from(product), |before, element| {
                    let after = if product { before * f64::from(*element) } else { before + f64::from(*element) };
                    *element = if exclusive { before } else { after } as f32;
                    after
                });
            }
            let (reducer, mut out) = (if product { Reducer::Product } else { Reducer::Sum }, vec![f32::NAN; x.len()]);
            scan(reducer, around, exclusive, reverse, &x, &mut out, &Workers::new(threads)).unwrap();
            prop_assert!(expected.iter().eq(&out));
        }
    }
}
