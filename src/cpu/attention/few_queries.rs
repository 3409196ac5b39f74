//! Attention for one token or a few. The work is to read the caches, so each task takes a run of positions, with all of
//! their heads, and the tasks' results are then merged, as in Flash-Decoding (Dao and others, 2023).

use std::ops::Range;

use super::cached::Positions;
use super::forward::shift;
use super::scores::weight;
use crate::context::Workers;
use crate::cpu::linear::packed::StoredWeight;
use crate::cpu::linear::tile::share;
use crate::cpu::simd::Simd;
use crate::cpu::simd::fold::fold;
use crate::cpu::simd::lanes::Lanes;
use crate::error::Result;
use crate::system::CACHE_LINE;
use crate::system::processor::prefetch;
use crate::tensor::{Buffer, Scratch};
use crate::vectorized;

/// So many keys are scored side by side, and so many values are added to the sums at once.
const KEYS_AT_ONCE: usize = 8;

/// After a head's weighted sums, a task keeps its largest score and the total of its weights.
const STATISTICS: usize = 2;

/// One query of one row of the batch, against some of the keys.
struct Task<'a, W> {
    positions: Positions<'a>,
    queries: &'a [f32],
    keys: Entries<'a, W>,
    values: Entries<'a, W>,
    mask: &'a [f32],
    /// The row's heads, counted through the whole batch.
    heads: Range<usize>,
    query: usize,
    own_keys: Range<usize>,
}

/// The keys or the values of one row of the batch. An entry has all of its heads at one position.
struct Entries<'a, W> {
    all: &'a [W],
    step: usize,
    len: usize,
}

pub fn attend<W: StoredWeight<Float = f32>>(
    positions: Positions,
    x: &[&Buffer],
    out: &mut [f32],
    workers: &Workers,
) -> Result<()> {
    let (it, heads) = (positions.it, positions.heads_per_row());
    let query_count = positions.cache.batch * it.queries;
    let splits = workers.tasks_for(it.multiplies() / 4).div_ceil(query_count);
    let part_len = heads * (it.features + STATISTICS);
    let mut parts = Scratch::<f32>::new(query_count * splits * part_len)?;
    let mask = if it.mask.is_some() { x[3].slice() } else { &[] };
    let (queries, keys, values) = (x[0].slice(), x[1].slice::<W>(), x[2].slice::<W>());
    workers.for_rows(&mut parts, part_len, it.multiplies() / 4, |first, parts| {
        for (index, part) in (first..).zip(parts.chunks_exact_mut(part_len)) {
            let (row, query) = (index / splits / it.queries, index / splits % it.queries);
            let visible = positions.visible(row, query);
            let own = share(visible.len(), KEYS_AT_ONCE, splits, index % splits);
            let own_keys = visible.start + own.start..visible.start + own.end;
            let scores = &mut Scratch::new(heads * padded(own_keys.len()))?[..];
            let keys = Entries::new(keys, it.depth, positions, row);
            let values = Entries::new(values, it.features, positions, row);
            let task =
                Task { positions, queries, keys, values, mask, heads: row * heads..(row + 1) * heads, query, own_keys };
            vectorized!(simd => task.run(Lanes::new(simd), scores, part));
        }
        Ok(())
    })?;

    for (index, out) in out.chunks_exact_mut(it.features).enumerate() {
        let (head, query) = (index / it.queries, index % it.queries);
        let own = &parts[(head / heads * it.queries + query) * splits * part_len..][..splits * part_len];
        let of_head = own.chunks_exact(it.features + STATISTICS).skip(head % heads).step_by(heads);
        merge(of_head, it.may_see_nothing, out);
    }
    Ok(())
}

/// A head's scores fill whole vectors of any width.
fn padded(keys: usize) -> usize {
    keys.max(1).next_multiple_of(16)
}

fn merge<'a>(parts: impl Iterator<Item = &'a [f32]> + Clone, may_see_nothing: bool, out: &mut [f32]) {
    let features = out.len();
    let largest = shift(parts.clone().map(|part| part[features]).fold(f32::NEG_INFINITY, f32::max));
    let mut total = 0.0;
    out.fill(0.0);
    for part in parts {
        let factor = (part[features] - largest).exp();
        total += part[features + 1] * factor;
        out.iter_mut().zip(part).for_each(|(out, &sum)| *out += sum * factor);
    }
    let factor = if total == 0.0 && may_see_nothing { 0.0 } else { total.recip() };
    out.iter_mut().for_each(|out| *out *= factor);
}

impl<'a, W> Entries<'a, W> {
    fn new(cache: &'a [W], width: usize, positions: Positions, row: usize) -> Self {
        let step = positions.key_heads() * width;
        let len = step / positions.cache.batch;
        Self { all: &cache[row * len..], step, len }
    }

    /// The entries at some positions, from an offset on.
    #[inline(always)]
    fn at(&self, positions: [usize; KEYS_AT_ONCE], offset: usize) -> [&'a [W]; KEYS_AT_ONCE] {
        let mut entries = [self.all; KEYS_AT_ONCE];
        for (entry, position) in entries.iter_mut().zip(positions) {
            *entry = &self.all[position * self.step + offset..];
        }
        entries
    }
}

/// Prefetches entries in order, a run of positions ahead. It asks for a few lines with each head's work, as a processor
/// drops those prefetches that it has no room for.
struct Fetches {
    entry: *const u8,
    /// In bytes: how far into the entry it is, an entry's length, and the distance to the next.
    done: usize,
    len: usize,
    step: usize,
    lines_in_run: usize,
    lines_at_once: usize,
}

impl Fetches {
    #[inline(always)]
    fn new<W>(entries: &Entries<W>, first: usize, heads: usize) -> Self {
        let entry = entries.all.as_ptr().wrapping_add(first * entries.step).cast();
        let (len, step) = (entries.len * size_of::<W>(), entries.step * size_of::<W>());
        let lines_in_run = KEYS_AT_ONCE * len.div_ceil(CACHE_LINE);
        Self { entry, done: 0, len, step, lines_in_run, lines_at_once: lines_in_run.div_ceil(heads) }
    }

    #[inline(always)]
    fn fetch_run(&mut self) {
        self.fetch(self.lines_in_run);
    }

    #[inline(always)]
    fn fetch_some(&mut self) {
        self.fetch(self.lines_at_once);
    }

    #[inline(always)]
    fn fetch(&mut self, lines: usize) {
        for _ in 0..lines {
            prefetch(self.entry.wrapping_add(self.done));
            self.done += CACHE_LINE;
            if self.done >= self.len {
                (self.entry, self.done) = (self.entry.wrapping_add(self.step), 0);
            }
        }
    }
}

impl<W: StoredWeight<Float = f32>> Task<'_, W> {
    #[inline(always)]
    fn run<S: Simd>(&self, lanes: Lanes<S, f32>, scores: &mut [f32], part: &mut [f32]) {
        let (it, len) = (self.positions.it, padded(self.own_keys.len()));
        let (key_heads, part_len) = (self.heads.len() / it.group, it.features + STATISTICS);
        let mut key_fetches = Fetches::new(&self.keys, self.own_keys.start, self.heads.len());
        let mut value_fetches = Fetches::new(&self.values, self.own_keys.start, self.heads.len());
        key_fetches.fetch_run();
        for (first, keys) in self.runs() {
            for key_head in 0..key_heads {
                let entries = self.keys.at(keys, key_head * it.depth);
                for head in key_head * it.group..(key_head + 1) * it.group {
                    key_fetches.fetch_some();
                    let query = &self.queries[((self.heads.start + head) * it.queries + self.query) * it.depth..];
                    let products = dot_products(lanes, &query[..it.depth], entries);
                    scores[head * len + first..][..KEYS_AT_ONCE].copy_from_slice(&products);
                }
            }
        }
        value_fetches.fetch_run();
        part.fill(0.0);
        for (head, (scores, part)) in self.heads.clone().zip(scores.chunks_mut(len).zip(part.chunks_mut(part_len))) {
            part[it.features..].copy_from_slice(&self.weigh::<S>(head, scores));
        }
        for (first, keys) in self.runs() {
            for key_head in 0..key_heads {
                let entries = self.values.at(keys, key_head * it.features);
                for head in key_head * it.group..(key_head + 1) * it.group {
                    value_fetches.fetch_some();
                    let weights = *scores[head * len + first..].first_chunk().expect("the scores are padded");
                    add_weighted(lanes, weights, entries, &mut part[head * part_len..][..it.features]);
                }
            }
        }
    }

    /// Where each run starts among the task's keys, and its positions. The last may repeat one, whose weight is zero.
    #[inline(always)]
    fn runs(&self) -> impl Iterator<Item = (usize, [usize; KEYS_AT_ONCE])> {
        let Range { start, end } = self.own_keys;
        let run = move |first: usize| (first, std::array::from_fn(|at| (start + first + at).min(end - 1)));
        (0..end - start).step_by(KEYS_AT_ONCE).map(run)
    }

    /// Turns a head's products into weights, and gives its statistics.
    #[inline(always)]
    fn weigh<S: Simd>(&self, head: usize, scores: &mut [f32]) -> [f32; STATISTICS] {
        let it = self.positions.it;
        let (own, padding) = scores.split_at_mut(self.own_keys.len());
        padding.fill(f32::NEG_INFINITY);
        own.iter_mut().for_each(|score| *score *= it.scale as f32);
        if let Some(mask) = &it.mask {
            let terms = &self.mask[mask.heads.offset(head) as usize + self.query * mask.query..];
            match mask.key {
                0 => own.iter_mut().for_each(|score| *score += terms[0]),
                _ => own.iter_mut().zip(&terms[self.own_keys.start..]).for_each(|(score, term)| *score += term),
            }
        }
        let largest = fold(scores, f32::NEG_INFINITY, |score| score, |a, b| if b > a { b } else { a });
        for score in scores.iter_mut() {
            *score = weight::<S, f32>(*score - shift(largest));
        }
        [largest, fold(scores, 0.0, |weight| weight, |a, b| a + b)]
    }
}

#[inline(always)]
fn dot_products<S: Simd, W: StoredWeight<Float = f32>>(
    lanes: Lanes<S, f32>,
    query: &[f32],
    keys: [&[W]; KEYS_AT_ONCE],
) -> [f32; KEYS_AT_ONCE] {
    let vector = Lanes::<S, f32>::COUNT;
    let whole = query.len() / vector * vector;
    let mut sums = [lanes.zero(); KEYS_AT_ONCE];
    for (factors, keys) in query.chunks_exact(vector).zip(side_by_side(keys, vector)) {
        for (sum, key) in sums.iter_mut().zip(keys) {
            *sum = lanes.mul_add(lanes.load(factors), W::load(lanes, key), *sum);
        }
    }
    let mut products = [0.0; KEYS_AT_ONCE];
    for ((product, sum), key) in products.iter_mut().zip(sums).zip(keys) {
        *product = lanes.sum(sum);
        for at in whole..query.len() {
            *product += query[at] * key[at].convert::<f32>();
        }
    }
    products
}

#[inline(always)]
fn add_weighted<S: Simd, W: StoredWeight<Float = f32>>(
    lanes: Lanes<S, f32>,
    weights: [f32; KEYS_AT_ONCE],
    values: [&[W]; KEYS_AT_ONCE],
    sums: &mut [f32],
) {
    let vector = Lanes::<S, f32>::COUNT;
    let whole = sums.len() / vector * vector;
    for (sums, values) in sums.chunks_exact_mut(vector).zip(side_by_side(values, vector)) {
        // Two sums hide the latency of a multiply-add.
        let mut halves = [lanes.load(sums), lanes.zero()];
        for (at, (weight, value)) in weights.into_iter().zip(values).enumerate() {
            halves[at % 2] = lanes.mul_add(lanes.splat(weight), W::load(lanes, value), halves[at % 2]);
        }
        lanes.store(sums, lanes.add(halves[0], halves[1]));
    }
    for at in whole..sums.len() {
        sums[at] += weights.iter().zip(values).map(|(weight, value)| weight * value[at].convert::<f32>()).sum::<f32>();
    }
}

/// The first vector of each, then the second of each, and so on.
#[inline(always)]
fn side_by_side<W>(all: [&[W]; KEYS_AT_ONCE], vector: usize) -> impl Iterator<Item = [&[W]; KEYS_AT_ONCE]> {
    let pair = |at: usize| all[at].chunks_exact(vector).zip(all[at + 1].chunks_exact(vector));
    let halves = pair(0).zip(pair(2)).zip(pair(4).zip(pair(6)));
    halves.map(|(((a, b), (c, d)), ((e, f), (g, h)))| [a, b, c, d, e, f, g, h])
}
