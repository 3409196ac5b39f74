//! The result, by an online softmax: what has been summed is rescaled whenever a larger score turns up.

use super::scores::{Block, weight};
use super::{KEYS, Operands, QUERIES};
use crate::context::Workers;
use crate::cpu::linear::tile::Region;
use crate::cpu::movement::target::Target;
use crate::cpu::movement::transpose::transpose;
use crate::cpu::simd::Simd;
use crate::cpu::simd::lanes::Lanes;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::ir::Attention;
use crate::tensor::Scratch;
use crate::vectorized;

/// The state of an online softmax. For each query: its largest score so far, and the sum of its weights.
struct Running<T> {
    largest: [T; QUERIES],
    total: [T; QUERIES],
    has_sums: bool,
}

/// `statistics` gets two numbers for each query: its largest score, and the reciprocal of its weights' sum.
pub fn forward<T: Float>(operands: &Operands<T>, out: &mut [T], statistics: &mut [T], workers: &Workers) -> Result<()> {
    let it = operands.it;
    let blocks = it.queries.div_ceil(QUERIES);
    let most_tasks = workers.tasks_for(it.multiplies() / 16).min(it.heads * blocks);
    // A task takes whole heads, or else blocks from all along the sequence: a causal mask makes the later ones longer.
    let whole_head_tasks = even_share(it.heads, most_tasks, workers).or((blocks == 1).then_some(most_tasks));
    let (tasks, takes_whole_heads) = (whole_head_tasks.unwrap_or(most_tasks), whole_head_tasks.is_some());
    let mut parts = Vec::from_iter((0..tasks).map(|_| Vec::with_capacity((it.heads * blocks).div_ceil(tasks))));
    let statistics = statistics.chunks_exact_mut(2 * it.queries).flat_map(|head| head.chunks_mut(2 * QUERIES));
    for ((head, index, out), statistics) in blocks_of_result(it, out).zip(statistics) {
        let task = if takes_whole_heads { head * tasks / it.heads } else { (head + index) % tasks };
        parts[task].push((head, index, out, statistics));
    }
    workers.for_parts(parts, &|_, part| {
        let mut scratch = Scratch::new((it.depth + it.features + 2 * KEYS) * QUERIES)?;
        let blocks = part.into_iter().map(|(head, index, out, stats)| (Block::new(operands, head, index), out, stats));
        let mut blocks = blocks.peekable();
        while let Some((block, out, statistics)) = blocks.next() {
            let next_head = blocks.peek().filter(|(next, ..)| next.head != block.head);
            let upcoming = next_head.map(|(next, ..)| next.first_reads()).unwrap_or_default();
            attend(&block, upcoming, &mut scratch, out, statistics, workers)?;
        }
        Ok(())
    })
}

/// The most tasks that get as many heads each, and of which each thread gets as many.
fn even_share(heads: usize, most_tasks: usize, workers: &Workers) -> Option<usize> {
    let threads = workers.threads().min(most_tasks);
    (1..=most_tasks).rev().find(|&tasks| heads.is_multiple_of(tasks) && tasks.is_multiple_of(threads))
}

/// Each head with the index of each block of its queries, in order, and where their results go.
fn blocks_of_result<'a, T>(it: &Attention, out: &'a mut [T]) -> impl Iterator<Item = (usize, usize, Target<'a, T>)> {
    let (merged, features) = (it.layout.merged_heads.unwrap_or(1), it.features);
    let sequences = out.chunks_exact_mut(it.queries * merged * features);
    let heads = sequences.flat_map(move |out| Target::new(out, merged * features).strips(features));
    heads.enumerate().flat_map(|(head, out)| out.bands(QUERIES).enumerate().map(move |(index, out)| (head, index, out)))
}

fn attend<T: Float>(
    block: &Block<T>,
    [next_queries, next_keys, next_values]: [Region; 3],
    scratch: &mut [T],
    mut out: Target<T>,
    statistics: &mut [T],
    workers: &Workers,
) -> Result<()> {
    let (it, width) = (block.operands.it, block.width);
    let (query_scratch, scratch) = scratch.split_at_mut(it.depth * width);
    let (sums, scratch) = scratch.split_at_mut(it.features * width);
    let (tile, spare) = scratch.split_at_mut(KEYS * width);
    let queries = block.columns(block.own_queries(), it.depth, T::from_f64(it.scale), query_scratch);
    let mut running = Running { largest: [T::LOWEST; QUERIES], total: [T::ZERO; QUERIES], has_sums: false };
    let dropout = block.operands.dropout.map(|dropout| (dropout, block.words(dropout)));
    // The first tile's two products share the prefetching.
    let mut upcoming = [[Region::of_results(&mut out), next_queries], [next_keys, next_values]];
    for keys in block.tiles().filter(|keys| !block.is_masked(keys)) {
        workers.check()?;
        let tile = &mut tile[..keys.len() * width];
        let [while_scoring, while_summing] = std::mem::take(&mut upcoming);
        block.score(&keys, queries, tile, spare, &while_scoring);
        vectorized!(simd => running.weigh(Lanes::new(simd), width, tile, sums));
        if let Some((dropout, words)) = &dropout {
            vectorized!(_simd => for (row, key) in tile.chunks_exact_mut(width).zip(dropout.words(block.head, true, keys.clone())) {
                row.iter_mut().zip(words).for_each(|(weight, &query)| *weight *= dropout.factor(query, key));
            });
        }
        let values = block.values(keys.start).transposed();
        block.multiply_and_prefetch(values, tile, running.has_sums, sums, &while_summing);
        running.has_sums = true;
    }
    if !running.has_sums {
        sums.fill(T::ZERO);
    }
    let factors = running.total.map(|total| if total == T::ZERO && it.may_see_nothing { total } else { total.recip() });
    vectorized!(_simd => scale_columns(sums, width, &factors));
    transpose(sums, width, out);
    for (query, pair) in statistics.chunks_exact_mut(2).enumerate() {
        pair.copy_from_slice(&[shift(running.largest[query]), factors[query]]);
    }
    Ok(())
}

impl<T: Float> Running<T> {
    /// One step of the online softmax: turns a tile of scores into weights, and rescales the earlier `sums`.
    #[inline(always)]
    fn weigh<S: Simd>(&mut self, lanes: Lanes<S, T>, width: usize, tile: &mut [T], sums: &mut [T]) {
        let earlier = self.largest;
        raise_to_columns(lanes, &mut self.largest[..width], tile);
        let (mut shifts, mut factors) = ([T::ZERO; QUERIES], [T::ZERO; QUERIES]);
        for (own, &largest) in shifts.iter_mut().zip(&self.largest) {
            *own = shift(largest);
        }
        if self.has_sums {
            for query in 0..QUERIES {
                factors[query] = weight::<S, T>(earlier[query] - shifts[query]);
            }
            scale_columns(sums, width, &factors);
        }
        // Narrow rows are taken several at a time, as each loop has a cost of its own.
        let span = QUERIES / width * width;
        for query in width..span {
            shifts[query] = shifts[query - width];
        }
        let mut total = [T::ZERO; QUERIES];
        for row in tile.chunks_mut(span) {
            for ((score, total), &shift) in row.iter_mut().zip(&mut total).zip(&shifts) {
                *score = weight::<S, T>(*score - shift);
                *total += *score;
            }
        }
        for query in (width..span).rev() {
            total[query - width] += total[query];
        }
        (0..QUERIES).for_each(|query| self.total[query] = self.total[query] * factors[query] + total[query]);
    }
}

/// Raises each of `largest` to the largest in its column. Left to the compiler, this becomes masked stores, which are
/// very slow on AMD's processors.
#[inline(always)]
fn raise_to_columns<S: Simd, T: Float>(lanes: Lanes<S, T>, largest: &mut [T], tile: &[T]) {
    let (width, vector) = (largest.len(), Lanes::<S, T>::COUNT);
    // Four rows at a time spare most of the stores. The last may be repeated.
    let row = |start: usize| &tile[start.min(tile.len() - width)..][..width];
    for start in (0..tile.len()).step_by(4 * width) {
        let rows = [row(start), row(start + width), row(start + 2 * width), row(start + 3 * width)];
        for column in (0..width / vector).map(|index| index * vector) {
            let mut most = lanes.load(&largest[column..]);
            for row in rows {
                most = lanes.raise(most, lanes.load(&row[column..]));
            }
            lanes.store(&mut largest[column..], most);
        }
    }
}

/// What to subtract from the scores. While every key is masked, the largest is -infinity and would give NaN.
#[inline(always)]
pub fn shift<T: Float>(largest: T) -> T {
    if largest == T::LOWEST { T::ZERO } else { largest }
}

#[inline(always)]
fn scale_columns<T: Float>(matrix: &mut [T], width: usize, factors: &[T; QUERIES]) {
    for row in matrix.chunks_exact_mut(width) {
        row.iter_mut().zip(factors).for_each(|(value, &factor)| *value *= factor);
    }
}
