//! Scaled dot-product attention in tiles, as in FlashAttention (Dao and others, 2022): the scores are never all held.
//!
//! A tile of scores has a row for each key and a column for each query. So the softmax runs down the columns, with a
//! query in each lane, and keys and values are multiplied where they lie.

mod backward;
mod cached;
mod dropout;
mod few_queries;
mod forward;
mod kernels;
mod scores;
#[cfg(test)]
mod tests;

pub use cached::cached_attention;
pub use kernels::{attention, attention_gradient, dropout_factors};

use self::cached::Positions;
use self::dropout::Dropout;
use crate::ir::Attention;

/// The size of a tile of scores. Two tiles fit in the first-level cache.
const QUERIES: usize = 64;
const KEYS: usize = 64;

/// The inputs of the forward and the backward pass. Heads are stored one after another, through the whole batch.
#[derive(Clone, Copy)]
struct Operands<'a, T> {
    it: &'a Attention,
    queries: &'a [T],
    keys: &'a [T],
    values: &'a [T],
    /// Empty if there is none.
    mask: &'a [T],
    dropout: Option<Dropout>,
    /// If the keys and values are caches, and so stored position by position.
    positions: Option<Positions<'a>>,
}
