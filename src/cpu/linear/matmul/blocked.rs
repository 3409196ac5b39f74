//! The general product: a block of `b` waits in the cache while the rows of `a` pass over it.

use std::ops::Range;

use super::{Epilogue, Operands};
use crate::context::Workers;
use crate::cpu::linear::tile::{self, Left, Matrix, Panels, Region, block_bytes, panel_width, share};
use crate::cpu::movement::target::Target;
use crate::cpu::movement::transpose::transpose;
use crate::cpu::simd::lanes::{has_many_registers, lane_count};
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::system::CACHE_LINE;
use crate::system::processor::is_amd;
use crate::tensor::Scratch;

/// The rows that are multiplied in one call: a multiple of every tile's height.
const ROWS: usize = 48;

/// A tile's rows of `a` are this long at most, so that they stay in the first-level cache.
pub const DEPTH: usize = 384;

/// A matrix of this many bytes fits in the first-level cache as it is.
const SMALL_BYTES: usize = 24 << 10;

/// With so few rows, packing `b` does not pay. It is streamed from memory instead, `STREAMS` rows at a time.
pub const FEW_ROWS: usize = 12;
const STREAMS: usize = 8;

/// Up to so many rows, panels that are whole cache lines are quicker to read where they lie than to pack. It has been
/// timed only on AMD's processors with AVX-512.
const ROWS_WITHOUT_PACKING: usize = 256;

/// Some rows and columns of a matrix.
type Block = (Range<usize>, Range<usize>);

/// How a product is cut up.
struct Blocking {
    depth: usize,
    /// Into how many blocks the columns are cut.
    blocks: usize,
    packs_a: bool,
    packs_b: bool,
}

impl Blocking {
    fn of<T: Float>(operands: &Operands<T>) -> Self {
        let (Operands { m, k, n, a, b, .. }, lanes) = (*operands, lane_count::<T>());
        let small = is_small(b, k);
        let streams = !b.transposed && !small && m <= FEW_ROWS && n >= 8 * lanes;
        let one_panel = n == b.step && n <= panel_width::<T>() + lanes;
        let is_aligned = (b.step * size_of::<T>()).is_multiple_of(CACHE_LINE);
        let is_read_seldom = m <= ROWS_WITHOUT_PACKING && is_aligned && has_many_registers() && is_amd();
        let packs_b = b.transposed || n < lanes || !(small || streams || one_panel || is_read_seldom);
        // A transposed `a` is gathered if many panels will use it, or if its rows would crowd into a few cache sets.
        let crowded = (a.step * size_of::<T>()).is_multiple_of(512);
        let packs_a = a.transposed && m > ROWS && !is_small(a, k) && (n > 16 * lanes || crowded);

        let deepest = match (streams, packs_a) {
            (true, _) => STREAMS,
            // The gathered rows share the second-level cache with the block of `b`.
            (_, true) => DEPTH / 2,
            _ => DEPTH,
        };
        let depth = k.div_ceil(k.div_ceil(deepest));
        // What must stay in the cache is the block of `b`, or the results if `b` only streams by.
        let bytes_per_column = size_of::<T>() * if streams { 4 * m } else { depth };
        // Few rows spend all their time on prefetching the next block, so that needs room too.
        let overlaps = !streams && m <= 2 * ROWS && k * n * size_of::<T>() > block_bytes();
        let widest = block_bytes() / bytes_per_column / if overlaps { 2 } else { 1 };
        Self { depth, blocks: n.div_ceil(widest), packs_a, packs_b }
    }
}

pub fn multiply<T: Float>(operands: &Operands<T>, out: Target<T>, workers: &Workers) -> Result<()> {
    let Operands { m, k, n, a, b, epilogue } = *operands;
    let is_one_call = m <= ROWS || is_small(a, if a.transposed { k } else { m });
    let panels = if is_one_call && is_small(b, k) { Panels::in_place(b, k, n) } else { None };
    let Some(panels) = panels else { return multiply_in_blocks(operands, out, workers) };
    tile::multiply(&Left::of(a, m, k), &panels, false, epilogue, out);
    Ok(())
}

fn multiply_in_blocks<T: Float>(operands: &Operands<T>, mut out: Target<T>, workers: &Workers) -> Result<()> {
    let Operands { m, k, n, a, b, epilogue } = *operands;
    let Blocking { depth, blocks, packs_a, packs_b } = Blocking::of(operands);
    let columns_of = |block| share(n, panel_width::<T>(), blocks, block);
    let b_scratch = if packs_b { Panels::<T>::packed_len(depth, columns_of(0).len()) } else { 0 };
    // Padding each row by a cache line keeps the gathered rows in different cache sets.
    let gathered_step = depth + CACHE_LINE / size_of::<T>();
    let a_scratch = if packs_a { gathered_step * ROWS } else { 0 };
    let mut scratch = Scratch::new(b_scratch + a_scratch)?;
    let (b_scratch, a_scratch) = scratch.split_at_mut(b_scratch);
    let depths = |start: usize| start..k.min(start + depth);
    let each_block = (0..blocks).flat_map(|block| (0..k).step_by(depth).map(move |start| (block, start)));
    let mut each_block = each_block.map(|(block, start)| (depths(start), columns_of(block))).peekable();
    while let Some((depths, columns)) = each_block.next() {
        let (b, depth) = (b.from(depths.start, columns.start), depths.len());
        let in_place = if packs_b { None } else { Panels::in_place(b, depth, columns.len()) };
        let panels = in_place.unwrap_or_else(|| Panels::pack(b, depth, columns.len(), b_scratch));
        let epilogue = if depths.end == k { epilogue.of_columns(columns.clone()) } else { Epilogue::NONE };
        for first in (0..m).step_by(ROWS) {
            workers.check()?;
            let (mut rows, height) = (a.from(first, depths.start), ROWS.min(m - first));
            if packs_a {
                transpose(rows.values, a.step, Target::new(a_scratch, gathered_step).part(0..height, 0..depth));
                rows = Matrix::row_major(a_scratch, gathered_step);
            }
            let mut upcoming = [Region::default(); 3];
            if packs_b || m > FEW_ROWS {
                let next_rows = first + height..m.min(first + height + ROWS);
                let [next_a, next_b] = next_reads(operands, &(next_rows.clone(), depths.clone()), each_block.peek());
                upcoming = [next_a, Region::of_results(&mut out.part(next_rows, columns.clone())), next_b];
            }
            let (left, out) = (Left::of(rows, height, depth), out.part(first..m, columns.clone()));
            tile::multiply_and_prefetch(&left, &panels, depths.start > 0, epilogue, out, &upcoming);
        }
    }
    Ok(())
}

/// What to prefetch of `a` and of `b`, given the part of `a` for this block's next call, and the next block of `b`.
fn next_reads<T: Copy>(operands: &Operands<T>, next_call: &Block, next_block: Option<&Block>) -> [Region; 2] {
    let (Operands { m, a, b, .. }, rows) = (*operands, &next_call.0);
    let next_a = match next_block {
        _ if !rows.is_empty() => region_of(a, next_call),
        Some((depths, _)) => region_of(a, &(0..m.min(ROWS), depths.clone())),
        None => Region::default(),
    };
    // The last whole call fetches the next block. Any earlier, it would have left the cache again.
    let whole_calls = (m / ROWS).max(1);
    let is_last_whole = rows.start.div_ceil(ROWS) == whole_calls;
    let next_b = next_block.filter(|_| is_last_whole).map(|block| region_of(b, block));
    [next_a, next_b.unwrap_or_default()]
}

fn region_of<T>(matrix: Matrix<T>, (rows, columns): &Block) -> Region {
    matrix.from(rows.start, columns.start).region(rows.len(), columns.len())
}

pub fn is_small<T>(matrix: Matrix<T>, lines: usize) -> bool {
    lines * matrix.step * size_of::<T>() <= SMALL_BYTES
}
