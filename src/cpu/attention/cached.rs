//! Attention over a decoder's caches: where the queries are, and which kernel serves them.

use std::ops::Range;

use super::forward::forward;
use super::{Operands, few_queries};
use crate::context::Workers;
use crate::cpu::KernelFn;
use crate::cpu::bind::kernel;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::ir::{Attention, Cache};
use crate::tensor::{Buffer, DType, Scratch, Tensor, f16};
use crate::with_float;

/// A tile has a query in each lane, so fewer are quicker one by one.
const FEWEST_FOR_TILES: usize = 6;

#[derive(Clone, Copy)]
pub struct Positions<'a> {
    pub it: &'a Attention,
    pub cache: &'a Cache,
    /// Empty unless the cache has them.
    pub starts: &'a [i64],
}

impl Positions<'_> {
    pub fn heads_per_row(&self) -> usize {
        self.it.heads / self.cache.batch
    }

    /// The heads of keys at one position, through the whole batch.
    pub fn key_heads(&self) -> usize {
        self.it.heads / self.it.group
    }

    /// The keys that a query in a row of the batch may see, before any mask.
    pub fn visible(&self, row: usize, query: usize) -> Range<usize> {
        let keys = self.it.keys as i128;
        let start = self.starts.get(row).map_or(keys - self.it.queries as i128, |&start| start.into());
        let after = start + query as i128 + 1;
        let end = if self.it.causal { after.clamp(0, keys) } else { keys };
        let first = self.cache.window.map_or(0, |window| (after - window as i128).clamp(0, end));
        first as usize..end as usize
    }
}

pub fn cached_attention(it: Attention, cache: Cache) -> (KernelFn, usize) {
    kernel(it.multiplies() / 4, move |x, out, workers| {
        let starts = if cache.has_starts { x[x.len() - 1].slice() } else { &[] };
        let positions = Positions { it: &it, cache: &cache, starts };
        if it.queries >= FEWEST_FOR_TILES || out.dtype() != DType::F32 {
            return with_float!(out.dtype(), T => in_tiles::<T>(positions, x, out.slice_mut(), workers));
        }
        let run = if x[1].dtype() == DType::F16 { few_queries::attend::<f16> } else { few_queries::attend::<f32> };
        run(positions, x, out.slice_mut(), workers)
    })
}

fn in_tiles<T: Float>(positions: Positions, x: &[&Buffer], out: &mut [T], workers: &Workers) -> Result<()> {
    let it = positions.it;
    let widened = |cache: &Buffer| Tensor::new(&[cache.len()], cache.clone())?.cast(T::DTYPE);
    let (keys, values) = (widened(x[1])?, widened(x[2])?);
    let operands = Operands {
        it,
        queries: x[0].slice(),
        keys: keys.slice(),
        values: values.slice(),
        mask: if it.mask.is_some() { x[3].slice() } else { &[] },
        dropout: None,
        positions: Some(positions),
    };
    forward(&operands, out, &mut Scratch::new(2 * it.heads * it.queries)?, workers)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::context::{Context, Numerics};
    use crate::cpu::testing::vector::{Random, assert_close, cases};
    use crate::ir::Mask;

    /// One query at a time, in doubles.
    fn plain(it: &Attention, cache: &Cache, inputs: &[Buffer], starts: &[i64]) -> Vec<f64> {
        let doubles =
            |at: usize| Tensor::new(&[inputs[at].len()], inputs[at].clone()).unwrap().to_vec::<f64>().unwrap();
        let (q, k, v, mask) = (doubles(0), doubles(1), doubles(2), doubles(3));
        let mut all = Vec::new();
        for (head, query) in ndarray::indices((it.heads, it.queries)) {
            let start = starts.get(head / (it.heads / cache.batch)).copied();
            let position = start.unwrap_or(it.keys as i64 - it.queries as i64) + query as i64;
            let entry = |key: usize| (key * it.heads + head) / it.group;
            let weight = |key: usize| {
                let back = position - key as i64;
                let is_hidden = (it.causal && back < 0) || cache.window.is_some_and(|window| back >= window as i64);
                let term = |at| q[(head * it.queries + query) * it.depth + at] * k[entry(key) * it.depth + at];
                let score = (0..it.depth).map(term).sum::<f64>() * it.scale + mask[query * it.keys + key];
                if is_hidden { 0.0 } else { score.exp() }
            };
            let weights = Vec::from_iter((0..it.keys).map(weight));
            let total = weights.iter().sum::<f64>().max(if it.may_see_nothing { 1e-300 } else { 0.0 });
            let sum = |at| (0..it.keys).map(|key| weights[key] * v[entry(key) * it.features + at]).sum::<f64>();
            all.extend((0..it.features).map(|at| sum(at) / total));
        }
        all
    }

    proptest! {
        #![proptest_config(cases(48))]

        #[test]
        fn matches_a_plain_softmax(
            (batch, key_heads, group) in (1..3usize, 1..3usize, 1..4usize),
            (queries, keys) in (prop_oneof![3 => 1..8usize, 1 => 60..80usize], prop_oneof![1..9usize, 60..140usize]),
            (depth, features) in (1..35usize, 1..35usize),
            window in prop::option::of(1..70usize),
            [causal, has_starts, is_half, may_see_nothing, hides_tiles]: [bool; 5],
            threads in 1..4usize,
            seed: u64,
        ) {
            let (heads, mut random) = (batch * key_heads * group, Random::new(seed));
            let mask = Some(Mask::new(&[queries, keys], &[heads, queries, keys], 1.0).unwrap());
            let it = Attention {
                heads, group, queries, keys, depth, features, mask, causal, may_see_nothing,
                scale: 0.4, keys_transposed: false, layout: Default::default(),
            };
            let cache = Cache { batch, has_starts, window };
            let mut numbers = |len: usize, dtype| {
                Tensor::from_slice(&[len], &random.floats::<f32>(len, 2.0)).unwrap().cast(dtype).unwrap().into_buffer()
            };
            let stored = if is_half { DType::F16 } else { DType::F32 };
            let mut inputs = vec![
                numbers(heads * queries * depth, DType::F32),
                numbers(keys * batch * key_heads * depth, stored),
                numbers(keys * batch * key_heads * features, stored),
                numbers(queries * keys, DType::F32),
            ];
            for (at, term) in inputs[3].slice_mut::<f32>().iter_mut().enumerate() {
                if *term < -1.0 || (hides_tiles && at % keys > at / keys) {
                    *term = f32::NEG_INFINITY;
                }
            }
            let starts = Vec::from_iter((0..batch).filter(|_| has_starts).map(|_| (random.bits() % 150) as i64 - 5));
            let expected = plain(&it, &cache, &inputs, &starts);
            inputs.push(Buffer::from_slice(&starts).unwrap());

            let mut out = [Buffer::from_slice(&vec![7f32; expected.len()]).unwrap()];
            let context = Context { workers: Workers::new(threads), ..Context::detached(Numerics::TensorFlow) };
            cached_attention(it, cache).0(&Vec::from_iter(&inputs), &mut out, &context).unwrap();
            assert_close(out[0].slice::<f32>(), &expected, 2e-5);
        }
    }
}
