//! Trees as a file lists them, and the checks of their ids and indices.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Vote;
use crate::error::Result;
use crate::{ensure, error};

/// What a node asks of a feature, in the order of ONNX's codes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    AtMost,
    Below,
    AtLeast,
    Above,
    Equal,
    Unequal,
    Member,
    Leaf,
}

impl Comparison {
    pub fn from_code(code: i64) -> Result<Self> {
        use Comparison::*;
        let all = [AtMost, Below, AtLeast, Above, Equal, Unequal, Member, Leaf];
        all.get(code as usize).copied().ok_or_else(|| error!(Format, "a node has the mode {code}"))
    }
}

/// Parallel lists, with an entry for each node. A node is known by its tree and its id.
#[derive(Default)]
pub struct Trees {
    pub trees: Vec<i64>,
    pub ids: Vec<i64>,
    pub comparisons: Vec<Comparison>,
    pub features: Vec<i64>,
    pub thresholds: Vec<f64>,
    pub if_true: Vec<i64>,
    pub if_false: Vec<i64>,
    pub missing_is_true: Vec<bool>,
    /// The set of each [`Comparison::Member`] in turn, with a NaN after each.
    pub members: Vec<f64>,
    /// Positions in the lists. By default, the first node of each tree.
    pub roots: Option<Vec<i64>>,
}

/// Parallel lists, with an entry for each weight that a leaf gives to a target.
#[derive(Default)]
pub struct Votes {
    pub trees: Vec<i64>,
    pub ids: Vec<i64>,
    pub targets: Vec<i64>,
    pub weights: Vec<f64>,
    pub target_count: usize,
}

/// Finds nodes by their ids.
pub struct Index<'a> {
    pub trees: &'a Trees,
    positions: FxHashMap<(i64, i64), usize>,
}

impl<'a> Index<'a> {
    pub fn new(trees: &'a Trees) -> Result<Self> {
        let lengths = [
            trees.trees.len(),
            trees.comparisons.len(),
            trees.features.len(),
            trees.thresholds.len(),
            trees.if_true.len(),
            trees.if_false.len(),
            trees.missing_is_true.len(),
        ];
        ensure!(lengths == [trees.ids.len(); 7], Format, "its lists of nodes differ in length");
        let mut positions = FxHashMap::default();
        for (position, (&tree, &id)) in trees.trees.iter().zip(&trees.ids).enumerate() {
            ensure!(positions.insert((tree, id), position).is_none(), Format, "tree {tree} has two nodes {id}");
        }
        Ok(Self { trees, positions })
    }

    fn find(&self, tree: i64, id: i64) -> Result<usize> {
        self.positions.get(&(tree, id)).copied().ok_or_else(|| error!(Format, "tree {tree} has no node {id}"))
    }

    /// Of a split: the true child, and then the false.
    pub fn children(&self, position: usize) -> Result<[usize; 2]> {
        let Trees { trees, if_true, if_false, .. } = self.trees;
        Ok([self.find(trees[position], if_true[position])?, self.find(trees[position], if_false[position])?])
    }

    pub fn roots(&self) -> Result<Vec<usize>> {
        let Trees { trees, roots, .. } = self.trees;
        let Some(roots) = roots else {
            let mut seen = FxHashSet::default();
            return Ok((0..trees.len()).filter(|&at| seen.insert(trees[at])).collect());
        };
        let position = |&root: &i64| {
            ensure!((root as usize) < trees.len(), Format, "there is no node {root} to be a root");
            Ok(root as usize)
        };
        roots.iter().map(position).collect()
    }

    /// The members of each set, by the position of its node.
    pub fn sets(&self) -> Result<FxHashMap<usize, &'a [f64]>> {
        let Trees { comparisons, members, .. } = self.trees;
        let mut listed = members.split_inclusive(|member| member.is_nan());
        let mut sets = FxHashMap::default();
        for position in (0..comparisons.len()).filter(|&at| comparisons[at] == Comparison::Member) {
            sets.insert(position, listed.next().ok_or_else(|| error!(Format, "it has too few sets of members"))?);
        }
        Ok(sets)
    }

    /// A counting sort of the votes by node. It also gives where each node's start. No walk reads those of a split.
    pub(super) fn group_votes(&self, votes: &Votes) -> Result<(Vec<usize>, Vec<Vote>)> {
        let Votes { trees, ids, targets, weights, target_count } = votes;
        ensure!(
            [trees.len(), ids.len(), targets.len()] == [weights.len(); 3],
            Format,
            "its lists of weights differ in length"
        );
        let voters: Vec<usize> =
            trees.iter().zip(ids).map(|(&tree, &id)| self.find(tree, id)).collect::<Result<_>>()?;

        let mut bounds = vec![0; self.trees.ids.len() + 1];
        voters.iter().for_each(|&voter| bounds[voter] += 1);
        for at in 1..bounds.len() {
            bounds[at] += bounds[at - 1];
        }
        // Filling each group from its end leaves its bound at its start.
        let mut grouped = vec![Vote::default(); voters.len()];
        for (at, &voter) in voters.iter().enumerate().rev() {
            let target = targets[at];
            ensure!((target as usize) < *target_count, Format, "a leaf votes for target {target} of {target_count}");
            bounds[voter] -= 1;
            grouped[bounds[voter]] = Vote { target: target as u64, weight: weights[at] };
        }
        Ok((bounds, grouped))
    }
}
