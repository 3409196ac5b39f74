//! The inner loops: a tile of sums stays in registers while the operands pass.

use std::ops::Range;

use pulp::Simd;

use super::left::{Left, Rows};
use super::panels::{Panels, Strips, panel_vectors};
use super::upcoming::{Prefetcher, Region};
use crate::cpu::linear::epilogue::{Epilogue, activated};
use crate::cpu::movement::target::Target;
use crate::cpu::simd::lanes::{Lanes, has_many_registers, lane_count};
use crate::cpu::simd::number::Float;
use crate::system::CACHE_LINE;
use crate::system::processor::prefetch;
use crate::vectorized;

/// The rows of the usual tile.
pub const TILE_HEIGHT: usize = 6;

/// The steps along the depth in a round of the inner loop.
const UNROLLED: usize = 4;

/// Writes `left` times `right` to `out`, or adds it to what is there, and then applies the epilogue.
pub fn multiply<T: Float>(left: &Left<T>, right: &Panels<T>, accumulate: bool, epilogue: Epilogue<T>, out: Target<T>) {
    multiply_and_prefetch(left, right, accumulate, epilogue, out, &[]);
}

/// As [`multiply`]. Meanwhile it prefetches as much of `upcoming` as it has time for.
pub fn multiply_and_prefetch<T: Float>(
    left: &Left<T>,
    right: &Panels<T>,
    accumulate: bool,
    epilogue: Epilogue<T>,
    mut out: Target<T>,
    upcoming: &[Region],
) {
    let (lanes, rows, depth) = (lane_count::<T>(), left.rows.count(), left.runs.len() * left.run_len);
    let prefetcher = &Prefetcher::new(upcoming, || rows.div_ceil(TILE_HEIGHT) * right.count() * depth / UNROLLED);
    let last = left.rows.furthest();
    if let (Some(last_run), 1..) = (left.runs.iter().max(), left.run_len) {
        let last_batch = right.body.count.saturating_sub(1) * right.body.left_pitch;
        assert!(last.left + last_batch + last_run + (left.run_len - 1) * left.step < left.values.len());
    }
    let ((height, out_width), (start, out_step)) = (out.size(), out.raw());
    for (strips, first) in [(&right.body, 0), (&right.tail, right.body.count * right.body.width)] {
        if strips.count == 0 {
            continue;
        }
        let Strips { values, count, width, pitch, step, .. } = *strips;
        assert!(depth == 0 || (count - 1) * pitch + (depth - 1) * step + width.max(lanes) <= values.len());
        assert!(last.out < height && first + count * width <= out_width);
        let epilogue = epilogue.of_columns(first..first + count * width);
        let job = Job { left, strips, prefetcher, accumulate, epilogue, out: start.wrapping_add(first), out_step };
        match (rows, width.div_ceil(lanes)) {
            (_, 1) => job.sweep::<8, 1>(0..rows),
            (1, 2) => job.sweep::<1, 2>(0..rows),
            (_, 2) => job.sweep_by_six::<2>(rows),
            (rows, 3) if has_many_registers() => {
                let short = [0, 1, 2, 3, 0, 0, 0, 0][rows % 8];
                job.sweep::<8, 3>(0..rows - short);
                job.sweep::<3, 3>(rows - short..rows);
            }
            // A fourth row would need all sixteen registers of AVX2, and the compiler then spills one.
            (_, 3) => job.sweep::<3, 3>(0..rows),
            (1, 4) => job.sweep::<1, 4>(0..rows),
            (_, 4) => job.sweep_by_six::<4>(rows),
            _ => job.sweep::<4, 5>(0..rows),
        }
    }
    if epilogue.has_costly_activation() {
        assert!(matches!(left.rows, Rows::Even { .. }), "a convolution has no costly activation");
        epilogue.apply_costly(out.part(0..rows, 0..right.width()));
    }
}

/// Only [`multiply_and_prefetch`] makes one, having checked that all its rows, runs and panels, and its epilogue, are in bounds.
struct Job<'a, 'b, T> {
    left: &'a Left<'a, T>,
    strips: &'a Strips<'a, T>,
    prefetcher: &'a Prefetcher<'b>,
    accumulate: bool,
    epilogue: Epilogue<'a, T>,
    out: *mut T,
    out_step: usize,
}

impl<T: Float> Job<'_, '_, T> {
    /// Sweeps tiles of six rows, and covers the remainder with tiles of four.
    #[inline(always)]
    fn sweep_by_six<const VECTORS: usize>(&self, rows: usize) {
        let short = [0, 7, 8, 3, 4, 0][rows % TILE_HEIGHT].min(rows);
        self.sweep::<TILE_HEIGHT, VECTORS>(0..rows - short);
        self.sweep::<4, VECTORS>(rows - short..rows);
    }

    #[inline(always)]
    fn sweep<const ROWS: usize, const VECTORS: usize>(&self, rows: Range<usize>) {
        if !rows.is_empty() {
            vectorized!(simd => sweep::<_, T, ROWS, VECTORS>(Lanes::new(simd), self, rows));
        }
    }
}

// Indexed loops over arrays of fixed size are what the compiler unrolls into registers most reliably.
#[allow(clippy::needless_range_loop)]
#[inline(always)]
fn sweep<S: Simd, T: Float, const ROWS: usize, const VECTORS: usize>(
    lanes: Lanes<S, T>,
    job: &Job<T>,
    rows: Range<usize>,
) {
    if const { VECTORS > panel_vectors::<S>() + 1 || ROWS * VECTORS > TILE_HEIGHT * panel_vectors::<S>() } {
        unreachable!("this tile does not fit in the registers");
    }
    let Job { left, strips, prefetcher, accumulate, epilogue, out, out_step } = *job;
    let (left, strips) = (*left, *strips);
    let (vector, width) = (Lanes::<S, T>::COUNT, strips.width);
    let partial = (VECTORS == 1 && width < vector).then_some(width);
    let mut starts = [0; VECTORS];
    for v in 1..VECTORS {
        starts[v] = if v == VECTORS - 1 { width - vector } else { v * vector };
    }
    let line = CACHE_LINE / size_of::<T>();
    // Other tiles are too rare to be worth the code that unrolls or prefetches.
    let is_usual = (VECTORS == panel_vectors::<S>() && ROWS >= 4) || ROWS * VECTORS >= 8;
    let mut cursor = prefetcher.cursor.get();
    // When the strides are compile-time constants, the loop is unrolled and needs no address arithmetic.
    let unrolled = is_usual && left.step == 1 && strips.step == VECTORS * vector && width == VECTORS * vector;
    for first in rows.clone().step_by(ROWS) {
        // If the last tile is short of rows, it computes its last row again.
        let (mut from, mut to) = ([left.values.as_ptr(); ROWS], [out; ROWS]);
        for r in 0..ROWS {
            let row = left.rows.get((first + r).min(rows.end - 1));
            (from[r], to[r]) = (from[r].wrapping_add(row.left), out.wrapping_add(row.out * out_step));
        }
        for panel in 0..strips.count {
            let column = panel * width;
            if VECTORS > 1 && ROWS > 1 {
                for back in (0..VECTORS * vector).step_by(line) {
                    to.iter().for_each(|row| prefetch(row.wrapping_add(column + width - 1).wrapping_sub(back)));
                }
            }
            let mut right = strips.values.as_ptr().wrapping_add(panel * strips.pitch);
            let mut sums = [[lanes.zero(); VECTORS]; ROWS];
            for &run in left.runs {
                let (mut offset, mut rest) = (run + panel * strips.left_pitch, left.run_len);
                while unrolled && rest >= UNROLLED {
                    prefetcher.advance(&mut cursor);
                    for ahead in 0..UNROLLED {
                        let (right, starts) =
                            (right.wrapping_add(ahead * VECTORS * vector), std::array::from_fn(|v| v * vector));
                        // SAFETY: see `Job`.
                        unsafe { add_products(lanes, &mut sums, (from, offset + ahead), (right, starts)) };
                    }
                    (offset, right, rest) =
                        (offset + UNROLLED, right.wrapping_add(UNROLLED * VECTORS * vector), rest - UNROLLED);
                }
                for rest in (0..rest).rev() {
                    if is_usual && rest % UNROLLED == 0 {
                        prefetcher.advance(&mut cursor);
                    }
                    // SAFETY: see `Job`.
                    unsafe { add_products(lanes, &mut sums, (from, offset), (right, starts)) };
                    (offset, right) = (offset + left.step, right.wrapping_add(strips.step));
                }
            }

            // Rows and vectors may overlap, so everything is read before anything is written.
            if accumulate {
                for r in 0..ROWS {
                    for v in 0..VECTORS {
                        // SAFETY: see `Job`.
                        let earlier = unsafe { load(lanes, to[r].add(column + starts[v]), partial) };
                        sums[r][v] = lanes.add(sums[r][v], earlier);
                    }
                }
            }
            if let Some(scale) = epilogue.scale {
                for v in 0..VECTORS {
                    // SAFETY: see `Job`.
                    let scale = unsafe { load(lanes, scale.as_ptr().add(column + starts[v]), partial) };
                    for r in 0..ROWS {
                        sums[r][v] = lanes.mul(sums[r][v], scale);
                    }
                }
            }
            if let Some(bias) = epilogue.bias {
                for v in 0..VECTORS {
                    // SAFETY: see `Job`.
                    let bias = unsafe { load(lanes, bias.as_ptr().add(column + starts[v]), partial) };
                    for r in 0..ROWS {
                        sums[r][v] = lanes.add(sums[r][v], bias);
                    }
                }
            }
            let sums = activated(lanes, epilogue.activation, sums);
            for r in 0..ROWS {
                for v in 0..VECTORS {
                    // SAFETY: see `Job`.
                    unsafe { store(lanes, to[r].add(column + starts[v]), partial, sums[r][v]) };
                }
            }
        }
    }
    prefetcher.cursor.set(cursor);
}

/// A vector, or only its first `partial` elements. Made from a slice, each would be checked for null.
///
/// # Safety
/// That many elements must be readable.
#[inline(always)]
unsafe fn load<S: Simd, T: Float>(lanes: Lanes<S, T>, from: *const T, partial: Option<usize>) -> S::f32s {
    // SAFETY: the caller vouches for it, and any bits make a vector.
    unsafe {
        match partial {
            Some(len) => lanes.load_some(std::slice::from_raw_parts(from, len)),
            None => from.cast::<S::f32s>().read_unaligned(),
        }
    }
}

/// # Safety
/// As for [`load`], and they must be writable.
#[inline(always)]
unsafe fn store<S: Simd, T: Float>(lanes: Lanes<S, T>, to: *mut T, partial: Option<usize>, vector: S::f32s) {
    // SAFETY: the caller vouches for it.
    unsafe {
        match partial {
            Some(len) => lanes.store_some(std::slice::from_raw_parts_mut(to, len), vector),
            None => to.cast::<S::f32s>().write_unaligned(vector),
        }
    }
}

/// One step along the depth: an element of each row of `left`, times some vectors of `right`.
///
/// # Safety
/// Each of them must be readable at its offset.
#[inline(always)]
#[allow(clippy::needless_range_loop)]
unsafe fn add_products<S: Simd, T: Float, const ROWS: usize, const VECTORS: usize>(
    lanes: Lanes<S, T>,
    sums: &mut [[S::f32s; VECTORS]; ROWS],
    (left, offset): ([*const T; ROWS], usize),
    (right, starts): (*const T, [usize; VECTORS]),
) {
    let mut factors = [lanes.zero(); VECTORS];
    for v in 0..VECTORS {
        // SAFETY: the caller vouches for it, and any bits make a vector.
        factors[v] = unsafe { right.add(starts[v]).cast::<S::f32s>().read_unaligned() };
    }
    for r in 0..ROWS {
        // SAFETY: the caller vouches for it.
        let value = lanes.splat(unsafe { *left[r].add(offset) });
        for v in 0..VECTORS {
            sums[r][v] = lanes.mul_add(value, factors[v], sums[r][v]);
        }
    }
}
