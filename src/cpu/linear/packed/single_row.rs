//! One row times full panels. Each weight is used once, so the work is to keep memory streaming.

// Indexed loops over arrays of fixed size are what the compiler unrolls into registers most reliably.
#![allow(clippy::needless_range_loop)]

use pulp::Simd;

use super::stored::StoredWeight;
use crate::context::Workers;
use crate::cpu::linear::tile::panel_vectors;
use crate::cpu::simd::lanes::Lanes;
use crate::system::CACHE_LINE;
use crate::system::processor::{prefetch, prefetch_once};
use crate::vectorized;

/// So many panels, far apart, are read side by side. Memory gives several streams faster than one, and their separate
/// sums hide the latency of a multiply-add.
pub const STREAMS: usize = 4;

/// How far ahead the weights are fetched, in all the streams together.
const PREFETCH_BYTES: usize = 8192;

/// Writes `factors` times `panels` to `out`, or adds it to what is there.
pub fn multiply_row<W: StoredWeight>(
    factors: &[W::Float],
    panels: &[W],
    accumulate: bool,
    out: &mut [W::Float],
    workers: &Workers,
) {
    let bypasses_caches = workers.bypasses_caches();
    vectorized!(simd => stream_panels(Lanes::new(simd), factors, panels, accumulate, out, bypasses_caches));
}

#[inline(always)]
fn stream_panels<S: Simd, W: StoredWeight>(
    lanes: Lanes<S, W::Float>,
    factors: &[W::Float],
    panels: &[W],
    accumulate: bool,
    out: &mut [W::Float],
    bypasses_caches: bool,
) {
    let vector = Lanes::<S, W::Float>::COUNT;
    let width = panel_vectors::<S>() * vector;
    let (count, panel_len) = (out.len() / width, factors.len() * width);
    // Zen 5 keeps enough prefetches in flight for one stream, and a busy memory serves that faster than several.
    // Only the widest panel has sums enough to go alone.
    let streams = if bypasses_caches && panel_vectors::<S>() == 4 { 1 } else { STREAMS };
    let (rounds, distance) = (count.div_ceil(streams), PREFETCH_BYTES / streams);
    for round in 0..rounds {
        let panel_of = |stream: usize| round + stream * rounds;
        // A stream that has run out of panels is given the last one, and skips it.
        let live = (count - round).div_ceil(rounds);
        let mut own = [panels; STREAMS];
        for stream in 0..STREAMS {
            own[stream] = &panels[panel_of(stream).min(count - 1) * panel_len..][..panel_len];
        }
        let mut sums = [[lanes.zero(); 4]; STREAMS];
        for (depth, &factor) in factors.iter().enumerate() {
            let factor = lanes.splat(factor);
            for stream in 0..STREAMS {
                if stream < live {
                    let row = &own[stream][depth * width..][..width];
                    fetch_ahead(row, distance, bypasses_caches);
                    add_row(lanes, factor, row, &mut sums[stream]);
                }
            }
        }
        for (stream, sums) in sums.into_iter().enumerate().take(live) {
            for (sum, out) in sums.into_iter().zip(out[panel_of(stream) * width..][..width].chunks_exact_mut(vector)) {
                let total = if accumulate { lanes.add(sum, lanes.load(out)) } else { sum };
                lanes.store(out, total);
            }
        }
    }
}

#[inline(always)]
fn fetch_ahead<W>(row: &[W], distance: usize, bypasses_caches: bool) {
    for line in (0..size_of_val(row)).step_by(CACHE_LINE) {
        let ahead = row.as_ptr().wrapping_byte_add(distance + line);
        if bypasses_caches { prefetch_once(ahead) } else { prefetch(ahead) }
    }
}

#[inline(always)]
fn add_row<S: Simd, W: StoredWeight>(lanes: Lanes<S, W::Float>, factor: S::f32s, row: &[W], sums: &mut [S::f32s; 4]) {
    for vector in 0..panel_vectors::<S>() {
        let weights = W::load(lanes, &row[vector * Lanes::<S, W::Float>::COUNT..]);
        sums[vector] = lanes.mul_add(factor, weights, sums[vector]);
    }
}
