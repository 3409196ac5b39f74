//! Running sums and products along one axis, each taken strictly in order.

use super::number::Arithmetic;
use super::reduce::Reducer;
use crate::context::Workers;
use crate::error::Result;

/// How many elements pass between two looks for an interruption.
const BETWEEN_CHECKS: usize = 1 << 18;

/// `around` is the sizes before, along and after the axis. An `exclusive` result leaves out its own element.
pub fn scan<T: Arithmetic>(
    reducer: Reducer,
    around: (usize, usize, usize),
    exclusive: bool,
    reverse: bool,
    x: &[T],
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let (_, len, inner) = around;
    let scan = Scan { len, inner, exclusive, reverse, identity: reducer.identity(), workers };
    let cycles = if inner < 8 { 4 * x.len() } else { x.len() };
    workers.for_rows(out, len * inner, cycles, |first, out| {
        let mut matrices = x[first * len * inner..].chunks(len * inner).zip(out.chunks_mut(len * inner));
        match reducer {
            Reducer::Sum => matrices.try_for_each(|(x, out)| scan.run(x, out, T::plus)),
            Reducer::Product => matrices.try_for_each(|(x, out)| scan.run(x, out, T::times)),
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

impl<T: Arithmetic> Scan<'_, T> {
    #[inline]
    fn row(&self, step: usize) -> usize {
        if self.reverse { self.len - 1 - step } else { step }
    }

    fn run(&self, x: &[T], out: &mut [T], combine: impl Fn(T, T) -> T) -> Result<()> {
        let (inner, lag) = (self.inner, usize::from(self.exclusive));
        let first = self.row(0) * inner;
        for column in first..first + inner {
            out[column] = if self.exclusive { self.identity } else { x[column] };
        }
        let mut total = out[first];
        for step in 1..self.len {
            if (step * inner) % BETWEEN_CHECKS < inner {
                self.workers.check()?;
            }
            let (from, to, terms) = (self.row(step - 1) * inner, self.row(step) * inner, self.row(step - lag) * inner);
            if inner == 1 {
                total = combine(total, x[terms]);
                out[to] = total;
                continue;
            }
            let [before, now] = out.get_disjoint_mut([from..from + inner, to..to + inner]).expect("two rows");
            for ((now, &before), &term) in now.iter_mut().zip(&*before).zip(&x[terms..]) {
                *now = combine(before, term);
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
    use crate::kernels::vector_testing::*;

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
                lane.into_iter().fold(f32::from(product), |before, element| {
                    let after = if product { before * *element } else { before + *element };
                    *element = if exclusive { before } else { after };
                    after
                });
            }
            let (reducer, mut out) = (if product { Reducer::Product } else { Reducer::Sum }, vec![f32::NAN; x.len()]);
            scan(reducer, around, exclusive, reverse, &x, &mut out, &Workers::new(threads)).unwrap();
            prop_assert!(expected.iter().eq(&out));
        }
    }
}
