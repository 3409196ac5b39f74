//! The general product: a block of `b` waits in the cache while the rows of `a` pass over it.

use smallvec::SmallVec;

use super::{Epilogue, Operands};
use crate::context::Workers;
use crate::error::Result;
use crate::kernels::lanes::lane_count;
use crate::kernels::number::Float;
use crate::kernels::tile::{self, Left, PANEL_BYTES, Panels, Row, Target, share, with_workspace};

/// A multiple of every tile's height, and no power of two.
const ROWS: usize = 48;

/// A tile's rows of `a` are this long at most, so that they stay in the first-level cache.
const DEPTH: usize = 256;

/// A `b` of this many bytes fits in the first-level cache as it is.
const SMALL_BYTES: usize = 24 << 10;

/// So few rows do not repay packing. They take `b` straight from memory, as many rows at once as prefetchers follow.
const FEW_ROWS: usize = 12;
const STREAMS: usize = 8;

pub fn multiply<T: Float>(operands: &Operands<T>, mut out: Target<T>, step: usize, workers: &Workers) -> Result<()> {
    let (Operands { m, k, n, a, b, epilogue }, lanes) = (*operands, lane_count::<T>());
    let small = k * b.step * size_of::<T>() <= SMALL_BYTES;
    if small
        && m <= ROWS
        && let Some(panels) = Panels::in_place(b, k, n)
    {
        let left =
            Left { values: a.values, rows: &rows(m, a.strides().0, step), runs: &[0], run_len: k, step: a.strides().1 };
        tile::multiply(&left, &panels, false, epilogue, out);
        return Ok(());
    }
    let streams = !b.transposed && !small && m <= FEW_ROWS && n >= 8 * lanes;
    let packs_b = b.transposed || n < lanes || !(small || streams || n == b.step && n <= 3 * lanes);
    let packs_a = a.transposed && m > ROWS && k * a.step * size_of::<T>() > SMALL_BYTES;

    let layers = k.div_ceil(if streams {
        STREAMS
    } else if packs_a {
        DEPTH / 2
    } else {
        DEPTH
    });
    let depth = k.div_ceil(layers);
    let widest = if streams { PANEL_BYTES / 4 / m } else { PANEL_BYTES / depth } / size_of::<T>();
    let blocks = n.div_ceil(widest);
    let b_room =
        if packs_b { Panels::<T>::packed_len(depth, share(n, 2 * lanes, blocks, 0).len() + 2 * lanes) } else { 0 };
    let a_room = if packs_a { depth * ROWS } else { 0 };

    let (row_step, depth_step) = if packs_a { (1, ROWS) } else { a.strides() };
    let rows = rows(m.min(ROWS), row_step, step);
    with_workspace(b_room + a_room, &mut |room| {
        let (b_room, a_room) = room.split_at_mut(b_room);
        for columns in (0..blocks).map(|block| share(n, 2 * lanes, blocks, block)) {
            for start in (0..layers).map(|layer| layer * depth).take_while(|&start| start < k) {
                let (b, depth) = (b.from(start, columns.start), depth.min(k - start));
                let in_place = if packs_b { None } else { Panels::in_place(b, depth, columns.len()) };
                let panels = in_place.unwrap_or_else(|| Panels::pack(b, depth, columns.len(), b_room));
                let epilogue = if start + depth == k { epilogue.of_columns(columns.clone()) } else { Epilogue::NONE };
                for first in (0..m).step_by(ROWS) {
                    workers.check()?;
                    let (mut values, rows) = (a.from(first, start).values, &rows[..ROWS.min(m - first)]);
                    if packs_a {
                        for (to, from) in a_room.chunks_exact_mut(ROWS).zip(values.chunks(a.step)).take(depth) {
                            to[..rows.len()].copy_from_slice(&from[..rows.len()]);
                        }
                        values = a_room;
                    }
                    let left = Left { values, rows, runs: &[0], run_len: depth, step: depth_step };
                    tile::multiply(&left, &panels, start > 0, epilogue, out.skip(first * step + columns.start));
                }
            }
        }
        Ok(())
    })
}

#[inline(always)]
fn rows(count: usize, left_step: usize, out_step: usize) -> SmallVec<[Row; ROWS]> {
    let mut rows = SmallVec::new();
    rows.extend((0..count).map(|row| Row { left: row * left_step, out: row * out_step }));
    rows
}
