//! Sums, products, maxima and minima over any set of axes.

mod loops;
mod stage;
#[cfg(test)]
mod tests;

use smallvec::SmallVec;

use crate::context::Workers;
use crate::cpu::simd::fold::IN_ORDER_BELOW;
use crate::cpu::simd::number::Arithmetic;
use crate::error::Result;
use crate::ir::Reducer;
use crate::tensor::Scratch;
use crate::tensor::axes::{Axes, Axis};
use loops::Loops;
use stage::Stage;

impl Reducer {
    /// The result for no terms.
    pub fn identity<T: Arithmetic>(self) -> T {
        match self {
            Self::Sum => T::ZERO,
            Self::Product => T::ONE,
            Self::Max => T::LOWEST,
            Self::Min => T::HIGHEST,
        }
    }
}

/// Fewer than 16 terms are combined in row-major order, and more in a tree.
#[derive(Clone, Debug)]
pub struct Reduction(Method);

#[derive(Clone, Debug)]
enum Method {
    /// One stage for each run of neighbouring reduced axes.
    Stages(SmallVec<[Stage; 2]>),
    /// A few terms on several such runs, whose order stages would change. `terms` are their offsets.
    Scattered { outer: Axes, inner: Axis, terms: Vec<usize> },
}

impl Reduction {
    pub fn new(shape: &[usize], reduced: &[bool]) -> Self {
        let (mut kept, mut reduced) = Axes::kept_and_reduced(shape, reduced);
        if reduced.0.len() > 1 && reduced.count() < IN_ORDER_BELOW {
            let terms = (0..reduced.count()).map(|term| reduced.offset(term) as usize).collect();
            return Self(Method::Scattered { inner: kept.pop(), outer: kept, terms });
        }
        // The longest axis goes first, as it leaves the least for the other stages.
        reduced.0.sort_by_key(|axis| axis.size);
        let mut stages = SmallVec::new();
        while let Some(axis) = reduced.0.pop() {
            let inside = kept.0.iter().chain(&reduced.0).filter(|other| other.stride < axis.stride);
            stages.push(Stage { len: axis.size, inner: inside.map(|other| other.size).product() });
        }
        Self(Method::Stages(stages))
    }

    pub fn run<T: Arithmetic>(&self, reducer: Reducer, x: &[T], out: &mut [T], workers: &Workers) -> Result<()> {
        if x.is_empty() {
            out.fill(reducer.identity());
            return Ok(());
        }
        let loops = Loops::of(reducer);
        match &self.0 {
            Method::Stages(stages) => run_stages(stages, &loops, x, out, workers),
            Method::Scattered { outer, inner, terms } => {
                workers.for_rows(out, inner.size, 2 * x.len(), |first, out| {
                    for (row, out) in (first..).zip(out.chunks_mut(inner.size)) {
                        (loops.scattered)(&x[outer.offset(row) as usize..], inner.stride as usize, terms, out);
                    }
                    Ok(())
                })
            }
        }
    }
}

fn run_stages<T: Arithmetic>(
    stages: &[Stage],
    loops: &Loops<T>,
    x: &[T],
    out: &mut [T],
    workers: &Workers,
) -> Result<()> {
    match stages {
        [] => {
            out.copy_from_slice(x);
            Ok(())
        }
        [last] => last.run(loops, x, out, workers),
        [first, others @ ..] => {
            let mut partial = Scratch::new(x.len() / first.len)?;
            first.run(loops, x, &mut partial, workers)?;
            run_stages(others, loops, &partial, out, workers)
        }
    }
}
