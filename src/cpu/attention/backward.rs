//! The gradients of the queries, keys and values. Each tile of weights is computed again, from the statistics.

use super::scores::{Block, multiply_panels, weight};
use super::{KEYS, Operands, QUERIES};
use crate::context::Workers;
use crate::cpu::linear::tile::{Matrix, Panels};
use crate::cpu::movement::target::Target;
use crate::cpu::movement::transpose::transpose;
use crate::cpu::simd::Simd;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::tensor::Scratch;
use crate::vectorized;

/// A head, the index of a block of its queries, and their gradient.
type QueryBlock<'a, T> = (usize, usize, &'a mut [T]);

/// What the backward pass reads: the forward result, its statistics, and the result's gradient.
type Saved<'a, T> = [&'a [T]; 3];

/// The gradients of one head's keys and values, or a task's share of them.
struct Sums<'a, T> {
    keys: &'a mut [T],
    values: &'a mut [T],
}

pub fn backward<T: Float>(
    operands: &Operands<T>,
    saved: Saved<T>,
    [mut query_grad, key_grad, value_grad]: [&mut [T]; 3],
    workers: &Workers,
) -> Result<()> {
    let it = operands.it;
    let (blocks, key_heads) = (it.queries.div_ceil(QUERIES), it.heads / it.group);
    let (key_len, value_len) = (it.keys * it.depth, it.keys * it.features);
    // Heads that do not share out evenly are split between tasks, each with sums of its own.
    let threads = workers.threads().min(workers.tasks_for(it.multiplies() / 8));
    let is_even = key_heads.is_multiple_of(threads) || key_heads >= 4 * threads;
    let splits = if is_even { 1 } else { threads.min(blocks * it.group) };
    let mut extra = Scratch::new((splits - 1) * key_heads * (key_len + value_len))?;
    let mut spare_sums = extra.chunks_exact_mut(key_len + value_len).map(|sums| sums.split_at_mut(key_len));
    let mut parts = Vec::new();
    for (key_head, own) in key_grad.chunks_exact_mut(key_len).zip(value_grad.chunks_exact_mut(value_len)).enumerate() {
        let all = [own].into_iter().chain(spare_sums.by_ref().take(splits - 1));
        parts.extend(all.map(|(keys, values)| (Sums { keys, values }, Vec::new())));
        for at in 0..it.group * blocks {
            let (head, index) = (key_head * it.group + at / blocks, at % blocks);
            let own = query_grad.split_off_mut(..QUERIES.min(it.queries - index * QUERIES) * it.depth);
            parts[key_head * splits + at % splits].1.extend(own.map(|own| (head, index, own)));
        }
    }
    let run = |_, (mut sums, part): (Sums<T>, Vec<QueryBlock<T>>)| {
        let packed = Panels::<T>::packed_len(QUERIES, it.depth) + Panels::<T>::packed_len(QUERIES, it.features);
        let mut scratch = Scratch::new(packed + 2 * (it.depth + it.features + KEYS) * QUERIES)?;
        sums.keys.fill(T::ZERO);
        sums.values.fill(T::ZERO);
        part.into_iter().try_for_each(|(head, index, query_grad)| {
            add_block(&Block::new(operands, head, index), saved, &mut scratch, query_grad, &mut sums, workers)
        })
    };
    if threads == 1 { parts.into_iter().try_for_each(|part| run(0, part)) } else { workers.for_parts(parts, &run) }?;
    for (at, sums) in extra.chunks_exact(key_len + value_len).enumerate() {
        let (key_head, (keys, values)) = (at / (splits - 1), sums.split_at(key_len));
        key_grad[key_head * key_len..].iter_mut().zip(keys).for_each(|(total, &term)| *total += term);
        value_grad[key_head * value_len..].iter_mut().zip(values).for_each(|(total, &term)| *total += term);
    }
    Ok(())
}

/// For each query: its two statistics, and the weighted mean of its weights' gradients.
struct Softmax<T> {
    shifts: [T; QUERIES],
    factors: [T; QUERIES],
    means: [T; QUERIES],
}

fn add_block<T: Float>(
    block: &Block<T>,
    [out, statistics, grad]: Saved<T>,
    mut scratch: &mut [T],
    query_grad: &mut [T],
    sums: &mut Sums<T>,
    workers: &Workers,
) -> Result<()> {
    let (it, width, count) = (block.operands.it, block.width, block.queries.len());
    let (queries, grad) = (block.own_queries(), block.matrix(grad, it.features));
    let mut take = |len: usize| scratch.split_off_mut(..len).expect("there is room");
    let [query_rows, grad_rows] = [(queries, it.depth), (grad, it.features)]
        .map(|(rows, len)| Panels::pack(rows, count, len, take(Panels::<T>::packed_len(count, len))));
    let query_columns = block.columns(queries, it.depth, T::from_f64(it.scale), take(it.depth * width));
    let grad_columns = block.columns(grad, it.features, T::ONE, take(it.features * width));
    let (query_sums, weights, slopes) = (take(it.depth * width), take(KEYS * width), take(KEYS * width));

    let mut softmax = Softmax { shifts: [T::ZERO; QUERIES], factors: [T::ZERO; QUERIES], means: [T::ZERO; QUERIES] };
    for (query, pair) in block.rows(statistics, 2).chunks_exact(2).enumerate() {
        (softmax.shifts[query], softmax.factors[query]) = (pair[0], pair[1]);
    }
    // That mean equals the dot product of the result and its gradient.
    let out_columns = block.columns(block.matrix(out, it.features), it.features, T::ONE, take(it.features * width));
    vectorized!(_simd => for (out, grad) in out_columns.chunks_exact(width).zip(grad_columns.chunks_exact(width)) {
        softmax.means.iter_mut().zip(out).zip(grad).for_each(|((mean, &out), &grad)| *mean += out * grad);
    });
    query_sums.fill(T::ZERO);
    let dropout = block.operands.dropout.map(|dropout| (dropout, block.words(dropout)));
    for keys in block.tiles() {
        workers.check()?;
        let (weights, slopes) = (&mut weights[..keys.len() * width], &mut slopes[..keys.len() * width]);
        block.score(&keys, query_columns, weights, slopes, &[]);
        block.multiply(block.values(keys.start), grad_columns, false, slopes);
        match &dropout {
            None => {
                vectorized!(simd => for (weights, slopes) in weights.chunks_exact_mut(width).zip(slopes.chunks_exact_mut(width)) {
                    softmax.differentiate(simd, block, weights, slopes, |_| T::ONE);
                })
            }
            Some((dropout, words)) => vectorized!(simd => {
                let rows = weights.chunks_exact_mut(width).zip(slopes.chunks_exact_mut(width));
                for ((weights, slopes), key) in rows.zip(dropout.words(block.head, true, keys.clone())) {
                    softmax.differentiate(simd, block, weights, slopes, |query| dropout.factor(words[query], key));
                }
            }),
        }
        for (tile, rows, sums, len) in [
            (&*weights, &grad_rows, &mut *sums.values, it.features),
            (&*slopes, &query_rows, &mut *sums.keys, it.depth),
        ] {
            let to = Target::new(&mut sums[keys.start * len..keys.end * len], len);
            multiply_panels(Matrix::row_major(tile, width), count, rows, true, to, &[]);
        }
        block.multiply(block.keys(keys.start).transposed(), slopes, true, query_sums);
    }
    transpose(query_sums, width, Target::new(query_grad, it.depth));
    Ok(())
}

impl<T: Float> Softmax<T> {
    /// Turns one key's scores into weights, and the gradients of those into the gradients of the unscaled scores.
    #[inline(always)]
    fn differentiate<S: Simd>(
        &self,
        _: S,
        block: &Block<T>,
        weights: &mut [T],
        slopes: &mut [T],
        kept: impl Fn(usize) -> T,
    ) {
        let (width, scale) = (weights.len().min(slopes.len()).min(QUERIES), T::from_f64(block.operands.it.scale));
        for query in 0..width {
            let (full, kept) = (weight::<S, T>(weights[query] - self.shifts[query]) * self.factors[query], kept(query));
            slopes[query] = (slopes[query] * kept - self.means[query]) * full * scale;
            weights[query] = full * kept;
        }
    }
}
