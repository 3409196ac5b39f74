//! Optimizer updates, each one sweep over a variable and its slots.

use std::ops::Range;

use crate::context::Workers;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::system::FloatMode;
use crate::system::processor::prefetch_start;

/// How one element of a variable and of each of its slots changes.
pub trait Rule<T>: Copy + Sync {
    /// The variable and its slots: four at most.
    const STATES: usize;
    /// Cycles per vector of eight elements, roughly.
    const COST: usize;

    fn step(self, state: &mut [T; 4], gradient: T);
}

/// Which parts of a variable a gradient's values belong to.
#[derive(Clone, Copy)]
pub enum Parts<'a> {
    All,
    /// All, but a row of this length is skipped if its gradient is all zeros.
    RowsInUse(usize),
    /// The rows at some indices, in ascending order.
    Listed {
        indices: &'a [usize],
        width: usize,
        others: Others,
    },
}

/// What becomes of the rows that are not listed.
#[derive(Clone, Copy, PartialEq)]
pub enum Others {
    /// They take a step with a gradient of zero.
    Move,
    Skip,
    /// They are skipped, and so is a listed row whose gradient is all zeros.
    SkipWithZeros,
}

/// Runs to the end, whatever interrupts it. Subnormals are flushed, as decaying slots are otherwise full of them.
pub fn update<T: Float, R: Rule<T>>(
    rule: R,
    states: &mut [&mut [T]],
    gradient: (&[T], Parts),
    workers: &Workers,
) -> Result<()> {
    let _mode = FloatMode::flushing(R::STATES > 1 || FloatMode::is_flushing());
    share(
        states,
        gradient,
        R::COST,
        workers,
        &|[a, b, c, d], gradient| crate::vectorized!(_simd => sweep(rule, a, b, c, d, gradient)),
    )
}

type Sweep<'a, T> = dyn Fn([&mut [T]; 4], &[T]) + Sync + 'a;

fn share<T: Float>(
    states: &mut [&mut [T]],
    (gradient, parts): (&[T], Parts),
    cost: usize,
    workers: &Workers,
    sweep: &Sweep<T>,
) -> Result<()> {
    let len = states[0].len();
    let (unit, swept) = match parts {
        Parts::All => (16, len),
        Parts::RowsInUse(width) | Parts::Listed { width, others: Others::Move, .. } => (width, len),
        // Scattered rows come from memory several times as slowly.
        Parts::Listed { width, .. } => (width, 3 * gradient.len()),
    };
    let share = len.div_ceil(workers.tasks_for(swept * size_of::<T>() * cost / 32)).next_multiple_of(unit).max(1);
    let mut states = states.iter_mut();
    let mut shares = [(); 4].map(|()| states.next().map_or(&mut [][..], |state| state).chunks_mut(share));
    let tasks = (0..len).step_by(share).map(|first| (first, shares.each_mut().map(|it| it.next().unwrap_or_default())));
    workers.uninterrupted().for_parts(tasks, &|_, (first, states)| {
        let (own, mut task) = (first..len.min(first + share), Task { first, states, sweep });
        match parts {
            Parts::All => task.step(first, &gradient[own]),
            Parts::RowsInUse(width) => {
                let rows = own.clone().step_by(width).zip(gradient[own].chunks(width));
                rows.filter(|(_, row)| is_in_use(row)).for_each(|(at, row)| task.step(at, row));
            }
            Parts::Listed { indices, width, others } => task.step_listed(own, indices, gradient, width, others),
        }
        Ok(())
    })
}

fn is_in_use<T: Float>(row: &[T]) -> bool {
    row.iter().any(|&value| value != T::ZERO)
}

/// A share of the variable and of each slot, from element `first` on.
struct Task<'a, T> {
    first: usize,
    states: [&'a mut [T]; 4],
    sweep: &'a Sweep<'a, T>,
}

impl<T: Float> Task<'_, T> {
    fn step(&mut self, at: usize, gradient: &[T]) {
        (self.sweep)(
            self.states.each_mut().map(|state| state.get_mut(at - self.first..).unwrap_or_default()),
            gradient,
        );
    }

    fn step_listed(&mut self, own: Range<usize>, indices: &[usize], rows: &[T], width: usize, others: Others) {
        /// The prefetch distance, in rows.
        const AHEAD: usize = 4;
        let [start, end] = [own.start, own.end].map(|bound| indices.partition_point(|&index| index * width < bound));
        let (zeros, mut done) = ([T::ZERO; 1024], own.start);
        for place in start..=end {
            let next = if place < end { indices[place] * width } else { own.end };
            for at in (done..next).step_by(zeros.len()).take_while(|_| others == Others::Move) {
                self.step(at, &zeros[..zeros.len().min(next - at)]);
            }
            if let Some(&later) = indices[..end].get(place + AHEAD) {
                let coming =
                    self.states.iter().filter_map(|state| state.get(later * width - self.first..)?.get(..width));
                coming.for_each(prefetch_start);
            }
            let row = if place < end { &rows[place * width..][..width] } else { &[] };
            if others != Others::SkipWithZeros || is_in_use(row) {
                self.step(next, row);
            }
            done = next + width;
        }
    }
}

#[inline(always)]
fn sweep<T: Float, R: Rule<T>>(rule: R, a: &mut [T], b: &mut [T], c: &mut [T], d: &mut [T], gradient: &[T]) {
    let used = |state: usize| if state < R::STATES { gradient.len() } else { 0 };
    let (a, b, c, d) = (&mut a[..used(0)], &mut b[..used(1)], &mut c[..used(2)], &mut d[..used(3)]);
    for at in 0..gradient.len() {
        let mut state = [a[at]; 4];
        if R::STATES > 1 {
            state[1] = b[at]
        }
        if R::STATES > 2 {
            state[2] = c[at]
        }
        if R::STATES > 3 {
            state[3] = d[at]
        }
        rule.step(&mut state, gradient[at]);
        a[at] = state[0];
        if R::STATES > 1 {
            b[at] = state[1]
        }
        if R::STATES > 2 {
            c[at] = state[2]
        }
        if R::STATES > 3 {
            d[at] = state[3]
        }
    }
}
