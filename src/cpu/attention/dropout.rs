//! Dropout of attention weights. The mask is a hash of each position, so the backward pass can recompute it.

use std::ops::Range;

use crate::cpu::simd::number::Float;
use crate::ensure;
use crate::error::Result;

#[derive(Clone, Copy)]
pub struct Dropout {
    seed: u64,
    /// A weight whose hash is below this is dropped.
    threshold: u32,
    gain: f64,
}

impl Dropout {
    /// `None` for a rate of zero.
    pub fn new(rate: f64, seed: i64) -> Result<Option<Self>> {
        ensure!((0.0..1.0).contains(&rate), InvalidArgument, "dropout must be in [0, 1), not {rate}");
        let threshold = (rate * (1u64 << 32) as f64) as u32;
        Ok((rate > 0.0).then(|| Self { seed: split_mix(seed as u64), threshold, gain: (1.0 - rate).recip() }))
    }

    /// A hash word for each of a head's queries, or for each of its keys.
    pub fn words(self, head: usize, of_keys: bool, places: Range<usize>) -> impl Iterator<Item = u32> {
        let base = split_mix(self.seed ^ (2 * head as u64 + u64::from(of_keys)));
        places.map(move |place| split_mix(base.wrapping_add(place as u64)) as u32)
    }

    /// The dropout factor of one weight, from the hash words of its query and its key.
    #[inline(always)]
    pub fn factor<T: Float>(self, query: u32, key: u32) -> T {
        let mut hash = query.wrapping_add(key);
        hash = (hash ^ (hash >> 16)).wrapping_mul(0x85eb_ca6b);
        hash = (hash ^ (hash >> 13)).wrapping_mul(0xc2b2_ae35);
        if hash < self.threshold { T::ZERO } else { T::from_f64(self.gain) }
    }

    /// Writes the dropout factors of one query's weights.
    pub fn fill<T: Float>(self, head: usize, query: usize, row: &mut [T]) {
        let (query, keys) = (self.words(head, false, query..query + 1).sum(), self.words(head, true, 0..row.len()));
        row.iter_mut().zip(keys).for_each(|(factor, key)| *factor = self.factor(query, key));
    }
}

fn split_mix(state: u64) -> u64 {
    let mut bits = state.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}
