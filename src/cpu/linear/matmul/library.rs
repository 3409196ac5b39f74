//! Large products through the gemm crate, on aarch64. Elsewhere only the tests build it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pulp::Arch;

use super::Operands;
use crate::context::Workers;
use crate::cpu::linear::tile::share;
use crate::cpu::movement::target::Target;
use crate::cpu::simd::arch;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::system::fork::NoFork;

/// The longest side of one call, which cannot be interrupted. Such a cube takes a few milliseconds.
const SIDE: usize = 512;

/// Smaller products do not repay what gemm spends on setting up and packing.
const SHORTEST_SIDE: usize = 96;

static WARM: AtomicBool = AtomicBool::new(false);

/// gemm's NEON kernels multiply by a lane of a vector, whereas ours load each factor on its own.
#[inline]
pub fn suits<T: Float>(operands: &Operands<T>) -> bool {
    let is_neon = cfg!(target_arch = "aarch64") && !matches!(arch(), Arch::Scalar);
    is_neon && operands.m.min(operands.k).min(operands.n) >= SHORTEST_SIDE
}

pub fn multiply<T: Float>(operands: &Operands<T>, mut out: Target<T>, workers: &Workers) -> Result<()> {
    let cut = |len: usize| (0..len.div_ceil(SIDE)).map(move |index| share(len, 16, len.div_ceil(SIDE), index));
    for rows in cut(operands.m) {
        for columns in cut(operands.n) {
            let mut out = out.part(rows.clone(), columns.clone());
            for depths in cut(operands.k) {
                workers.check()?;
                let accumulate = depths.start > 0;
                call(&operands.part(rows.clone(), depths, columns.clone()), accumulate, &mut out);
            }
            let epilogue = operands.epilogue.of_columns(columns.clone());
            out.rows().for_each(|row| epilogue.apply(row));
        }
    }
    Ok(())
}

fn call<T: Float>(operands: &Operands<T>, accumulate: bool, out: &mut Target<T>) {
    let Operands { m, k, n, a, b, .. } = *operands;
    assert!(!a.from(m - 1, k - 1).values.is_empty() && !b.from(k - 1, n - 1).values.is_empty());
    assert_eq!(out.size(), (m, n));
    let (out, step) = out.raw();
    let ((a_row, a_column), (b_row, b_column)) = (a.strides(), b.strides());
    // gemm fills its statics on first use, and a child would wait for ever on one that was half filled.
    let _no_fork = (!WARM.load(Relaxed)).then(NoFork::enter);
    // SAFETY: the last element of each of the three matrices was just found to be in bounds.
    #[rustfmt::skip]
    unsafe {
        gemm::gemm(
            m, n, k,
            out, 1, step as isize, accumulate,
            a.values.as_ptr(), a_column as isize, a_row as isize,
            b.values.as_ptr(), b_column as isize, b_row as isize,
            T::ONE, T::ONE, false, false, false, gemm::Parallelism::None,
        )
    };
    WARM.store(true, Relaxed);
}
