//! Reductions of booleans and of integers of up to 32 bits, which are read in place instead of being widened first.

use crate::context::Workers;
use crate::dispatch;
use crate::error::Result;
use crate::ir::{Fold, Reducer, Search};
use crate::tensor::axes::Matrices;
use crate::tensor::{Buffer, Number};

/// The results that are computed side by side, so that their totals stay in the first-level cache.
const COLUMNS: usize = 1024;
/// How many elements pass between two interrupt checks.
const BETWEEN_CHECKS: usize = 1 << 18;

/// Each result must have at least one term.
pub fn reduce(fold: Fold, layout: &Matrices, x: &Buffer, out: &mut Buffer, workers: &Workers) -> Result<()> {
    dispatch!(x.dtype(), T => typed::<T>(fold, &Sweep { layout, x: x.slice(), workers }, [T::MIN, T::MAX], out);
        Bool | U8 => u8, I8 => i8, U16 => u16, I16 => i16, U32 => u32, I32 => i32; unreachable!("the type is not narrow"))
}

fn typed<T: Number + Ord + Into<i64>>(
    fold: Fold,
    sweep: &Sweep<T>,
    [lowest, highest]: [T; 2],
    out: &mut Buffer,
) -> Result<()> {
    match fold {
        Fold::Combine(Reducer::Max) => sweep.run(lowest, |best, x, _| best.max(x), |best| best, out.slice_mut()),
        Fold::Combine(Reducer::Min) => sweep.run(highest, |best, x, _| best.min(x), |best| best, out.slice_mut()),
        Fold::Combine(Reducer::Product) => {
            sweep.run(1i64, |total, x, _| total.wrapping_mul(x.into()), T::from_i64, out.slice_mut())
        }
        Fold::Combine(Reducer::Sum) | Fold::Mean => {
            let count = (fold == Fold::Mean).then(|| (sweep.layout.runs.count() * sweep.layout.len) as i64);
            let finish = |total: i64| T::from_i64(count.map_or(total, |count| total / count));
            sweep.run(0i64, |total, x, _| total.wrapping_add(x.into()), finish, out.slice_mut())
        }
        Fold::Search(search) => {
            let rank = |x: i64| match search {
                Search::Max => x,
                Search::Min => -x,
                Search::AbsMax => x.abs(),
                Search::AbsMin => -x.abs(),
                Search::First | Search::Last => (x != 0).into(),
            };
            // A rank wins if it is above the best so far, or for the last, equal to it.
            let (floor, tie) = match search {
                Search::First => (0, 0),
                Search::Last => (1, 1),
                _ => (i64::MIN, 0),
            };
            let step = |best: (i64, i64), x: T, position| {
                let rank = rank(x.into());
                if rank + tie > best.0 { (rank, position as i64) } else { best }
            };
            sweep.run((floor, -1), step, |best| best.1, out.slice_mut())
        }
    }
}

pub struct Sweep<'a, T> {
    pub layout: &'a Matrices,
    pub x: &'a [T],
    pub workers: &'a Workers,
}

impl<T: Number> Sweep<'_, T> {
    /// `step` gets a total, a term, and the term's row-major position within the reduced axes.
    pub fn run<A: Copy + Sync, O: Send>(
        &self,
        start: A,
        step: impl Fn(A, T, usize) -> A + Sync,
        finish: impl Fn(A) -> O + Sync,
        out: &mut [O],
    ) -> Result<()> {
        let &Matrices { ref outer, ref runs, len, inner } = self.layout;
        // Tasks that shared a cache line of each row would all read it.
        self.workers.for_rows(out, inner.min(64), self.x.len(), |first, out| {
            let (first, mut done, mut totals) = (first * inner.min(64), 0, vec![start; inner.min(COLUMNS)]);
            while done < out.len() {
                let (row, column) = ((first + done) / inner, (first + done) % inner);
                let totals = &mut totals[..(inner - column).min(COLUMNS).min(out.len() - done)];
                totals.fill(start);
                for run in 0..runs.count() {
                    let matrix = &self.x[(outer.offset(row) + runs.offset(run)) as usize + column..];
                    let rows_between_checks = BETWEEN_CHECKS / COLUMNS * if inner == 1 { COLUMNS } else { 1 };
                    for from in (0..len).step_by(rows_between_checks) {
                        self.workers.check()?;
                        let rows = from..len.min(from + rows_between_checks);
                        if inner == 1 {
                            let terms = matrix[rows].iter().enumerate();
                            totals[0] = terms.fold(totals[0], |total, (at, &x)| step(total, x, run * len + from + at));
                            continue;
                        }
                        for at in rows {
                            for (total, &x) in totals.iter_mut().zip(&matrix[at * inner..]) {
                                *total = step(*total, x, run * len + at);
                            }
                        }
                    }
                }
                out[done..].iter_mut().zip(&*totals).for_each(|(out, &total)| *out = finish(total));
                done += totals.len();
            }
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::cpu::reduce::combine::Reduction;
    use crate::cpu::reduce::index::IndexReduction;
    use crate::cpu::testing::vector::cases;
    use crate::tensor::{DType, Tensor};

    fn folds() -> impl Strategy<Value = Fold> {
        let combining = [Reducer::Sum, Reducer::Product, Reducer::Max, Reducer::Min].map(Fold::Combine);
        let searching = [Search::Max, Search::Min, Search::AbsMax, Search::AbsMin, Search::First, Search::Last];
        prop::sample::select([&combining[..], &searching.map(Fold::Search), &[Fold::Mean]].concat())
    }

    proptest! {
        #![proptest_config(cases(400))]

        #[test]
        fn matches_the_kernels_for_64_bits(
            axes in prop::collection::vec((1..6usize, any::<bool>()), 0..4),
            long in (prop_oneof![1..4usize, 60..1200usize], any::<bool>(), 0..4usize),
            dtype in prop::sample::select(&[DType::U8, DType::I8, DType::U16, DType::I16, DType::U32, DType::I32][..]),
            values in prop::collection::vec(prop_oneof![-1..2i64, any::<i64>()], 1..98),
            fold in folds(), threads in 1..4usize,
        ) {
            let mut axes = axes;
            axes.insert(long.2.min(axes.len()), (long.0, long.1));
            let (shape, reduced): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
            let values = Vec::from_iter(values.into_iter().cycle().take(shape.iter().product()));
            let x = Tensor::from_slice(&shape, &values).unwrap().cast(dtype).unwrap();
            let (layout, wide, workers) = (Matrices::new(&shape, &reduced), x.to_vec::<i64>().unwrap(), Workers::new(threads));
            let mut expected = vec![0; layout.outer.count() * layout.inner];
            match fold {
                Fold::Search(search) => IndexReduction::new(&shape, &reduced).run(search, &wide, &mut expected, &workers),
                Fold::Combine(reducer) => Reduction::new(&shape, &reduced).run(reducer, &wide, &mut expected, &workers),
                Fold::Mean => Reduction::new(&shape, &reduced).run(Reducer::Sum, &wide, &mut expected, &workers),
            }.unwrap();
            if fold == Fold::Mean {
                let count = (wide.len() / expected.len()) as i64;
                expected.iter_mut().for_each(|total| *total /= count);
            }
            let result_type = if matches!(fold, Fold::Search(_)) { DType::I64 } else { dtype };
            let mut out = Tensor::zeros(result_type, &[expected.len()]).unwrap();
            reduce(fold, &layout, x.buffer(), out.buffer_mut().unwrap(), &workers).unwrap();
            prop_assert_eq!(out, Tensor::from_slice(&[expected.len()], &expected).unwrap().cast(result_type).unwrap());
        }
    }
}
