//! Looks up categories, words and n-grams. The tables are sorted, so no plan has to build an index.

use std::cmp::Ordering;

use super::float_key;
use crate::context::Workers;
use crate::error::Result;
use crate::tensor::{Buffer, DType, Text};

/// Of one binary search.
pub const SEARCH_CYCLES: usize = 100;

/// The position of each element among `keys`, or -1. Both hold strings, float64 or int64. A NaN sorts last.
pub fn find(elements: &Buffer, keys: &Buffer, out: &mut [i64], workers: &Workers) -> Result<()> {
    workers.for_rows(out, 1, elements.len() * SEARCH_CYCLES, |first, out| {
        match keys.dtype() {
            DType::Text => search::<Text>(&elements.slice()[first..], keys.slice(), out, |a, b| a.bytes.cmp(&b.bytes)),
            DType::F64 => {
                search(&elements.slice()[first..], keys.slice(), out, |&a, &b| float_key(a).cmp(&float_key(b)))
            }
            _ => search(&elements.slice()[first..], keys.slice(), out, i64::cmp),
        }
        Ok(())
    })
}

fn search<T>(elements: &[T], keys: &[T], out: &mut [i64], compare: impl Fn(&T, &T) -> Ordering) {
    for (out, element) in out.iter_mut().zip(elements) {
        *out = keys.binary_search_by(|key| compare(key, element)).map_or(-1, |position| position as i64);
    }
}

/// A trie of n-grams.
pub struct Ngrams<'a> {
    /// In order, `[prefix, token, column]`. A prefix is the position of an earlier entry, or -1 for the empty one.
    /// The column is -1 for an n-gram that is only the prefix of others.
    pub entries: &'a [[i64; 3]],
    /// The most tokens that may lie between two of an n-gram's.
    pub skips: usize,
}

impl Ngrams<'_> {
    /// Counts the n-grams of one row of tokens.
    pub fn count(&self, tokens: &[i64], counts: &mut [f32], workers: &Workers) -> Result<()> {
        counts.fill(0.0);
        for stride in 1..=tokens.len().min(self.skips.saturating_add(1)) {
            workers.check()?;
            // A single token is the same at every stride, and counts once.
            let counted_already = usize::from(stride > 1);
            for start in 0..tokens.len() {
                for column in self.columns(tokens[start..].iter().step_by(stride)).skip(counted_already) {
                    if let Some(count) = usize::try_from(column).ok().and_then(|column| counts.get_mut(column)) {
                        *count += 1.0;
                    }
                }
            }
        }
        Ok(())
    }

    /// The column of each longer prefix of the tokens, until the trie has none.
    fn columns<'t>(&self, tokens: impl Iterator<Item = &'t i64>) -> impl Iterator<Item = i64> {
        tokens.scan(-1, |prefix, &token| {
            let found = self.entries.binary_search_by_key(&(*prefix, token), |entry| (entry[0], entry[1])).ok()?;
            *prefix = found as i64;
            Some(self.entries[found][2])
        })
    }
}
