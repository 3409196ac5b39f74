//! Checks and packs the decision trees of a model that is being imported.

use magnus::{Error, RHash, RModule, Ruby, Value, function, prelude::*};
use tensor_stream_core::cpu::classic::trees::{self, Comparison, Trees, Votes};
use tensor_stream_core::tensor::Number;

use crate::background;
use crate::convert::from_ruby;
use crate::errors::{Outcome, boundary};
use crate::tensor_class::wrap;

/// The Hashes have a list for each field of [`Trees`] and of [`Votes`]. Gives the tensor that `tree_ensemble` takes.
fn pack_trees(ruby: &Ruby, nodes: RHash, votes: RHash, target_count: usize) -> Result<Value, Error> {
    boundary(ruby, || {
        let (nodes, votes) = (Lists(ruby, nodes), Lists(ruby, votes));
        let codes = nodes.numbers("comparisons")?;
        let trees = Trees {
            trees: nodes.numbers("trees")?,
            ids: nodes.numbers("ids")?,
            comparisons: codes.into_iter().map(Comparison::from_code).collect::<Result<_, _>>()?,
            features: nodes.numbers("features")?,
            thresholds: nodes.numbers("thresholds")?,
            if_true: nodes.numbers("if_true")?,
            if_false: nodes.numbers("if_false")?,
            missing_is_true: nodes.numbers::<i64>("missing_is_true")?.into_iter().map(|flag| flag != 0).collect(),
            members: nodes.numbers("members")?,
            roots: nodes.optional("roots")?,
        };
        let votes = Votes {
            trees: votes.numbers("trees")?,
            ids: votes.numbers("ids")?,
            targets: votes.numbers("targets")?,
            weights: votes.numbers("weights")?,
            target_count,
        };
        Ok(wrap(ruby, background::detached(ruby, move || trees::pack(&trees, &votes))??))
    })
}

/// Arrays or tensors, by Symbol.
struct Lists<'a>(&'a Ruby, RHash);

impl Lists<'_> {
    fn optional<T: Number>(&self, key: &str) -> Outcome<Option<Vec<T>>> {
        let Some(list) = self.1.lookup::<_, Option<Value>>(self.0.to_symbol(key))? else { return Ok(None) };
        Ok(Some(from_ruby(self.0, list, Some(T::DTYPE))?.to_vec()?))
    }

    /// A list that is left out is empty.
    fn numbers<T: Number>(&self, key: &str) -> Outcome<Vec<T>> {
        Ok(self.optional(key)?.unwrap_or_default())
    }
}

pub fn define(native: RModule) -> Result<(), Error> {
    native.define_singleton_method("pack_trees", function!(pack_trees, 3))
}
