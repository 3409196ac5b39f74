//! Optimizer updates, each one sweep over a variable and its slots.

use crate::context::Workers;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::system::FloatMode;

/// How one element of a variable and of each of its slots changes.
pub trait Rule<T>: Copy + Sync {
    /// The variable and its slots: four at most.
    const STATES: usize;
    /// Cycles per vector of eight elements, roughly.
    const COST: usize;

    fn step(self, state: &mut [T; 4], gradient: T);
}

/// Runs to the end, whatever interrupts it. Subnormals are flushed, as decaying slots are otherwise full of them.
pub fn update<T: Float, R: Rule<T>>(rule: R, states: &mut [&mut [T]], gradient: &[T], workers: &Workers) -> Result<()> {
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
    gradient: &[T],
    cost: usize,
    workers: &Workers,
    sweep: &Sweep<T>,
) -> Result<()> {
    let tasks = workers.tasks_for(size_of_val(gradient) * cost / 32);
    let share = gradient.len().div_ceil(tasks).next_multiple_of(16).max(1);
    let mut states = states.iter_mut();
    let mut shares = [(); 4].map(|()| states.next().map_or(&mut [][..], |state| state).chunks_mut(share));
    let parts =
        gradient.chunks(share).map(|gradient| (shares.each_mut().map(|it| it.next().unwrap_or_default()), gradient));
    workers.uninterrupted().for_parts(parts, &|_, (states, gradient)| {
        sweep(states, gradient);
        Ok(())
    })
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
