//! Packs trees, from their leaves up, and so finds any cycle.

use rustc_hash::FxHashMap;

use super::index::{Comparison, Index, Trees, Votes};
use super::{Column, Forest, LANES, Link};
use crate::cpu::classic::{NAN_KEY, float_key};
use crate::error::Result;
use crate::tensor::{DType, Tensor};
use crate::{bail, ensure};

/// Positions of nodes, votes and keys have 32 bits.
const MOST: usize = u32::MAX as usize / LANES - 1;

/// Refuses a cycle, and any index that leads nowhere. Splits may share a child, as LightGBM's categories do.
pub fn pack(trees: &Trees, votes: &Votes) -> Result<Tensor> {
    let index = Index::new(trees)?;
    let (first_votes, votes) = index.group_votes(votes)?;
    ensure!(votes.len() < MOST, Limit, "its trees have too many weights");
    let mut packer = Packer {
        index: &index,
        sets: index.sets()?,
        first_votes,
        progress: vec![Progress::Unseen; trees.ids.len()],
        packed: Packed::default(),
    };
    (0..trees.ids.len()).try_for_each(|position| packer.convert_with_descendants(position))?;
    let place_root = |root| packer.packed.place(packer.converted(root)).map(u64::from);
    let roots: Vec<u64> = index.roots()?.into_iter().map(place_root).collect::<Result<_>>()?;

    let Packed { thresholds, links, columns, .. } = &packer.packed;
    let bytes = Forest { thresholds, links, votes: &votes, roots: &roots, columns }.to_bytes();
    let mut words = Tensor::for_overwrite(DType::U64, &[bytes.len() / size_of::<u64>()])?;
    words.buffer_mut()?.bytes_mut().copy_from_slice(&bytes);
    Ok(words)
}

/// A node whose children are placed. Each of its parents places a copy of it, beside its sibling.
#[derive(Clone, Copy)]
enum Node {
    Leaf { votes: u64 },
    Split { threshold: u64, link: Link },
}

#[derive(Clone, Copy)]
enum Progress {
    Unseen,
    /// Its descendants are being converted, so meeting it among them is a cycle.
    Open,
    Converted(Node),
}

struct Packer<'a> {
    index: &'a Index<'a>,
    sets: FxHashMap<usize, &'a [f64]>,
    /// For each listed node, where its votes start. One more entry ends the last.
    first_votes: Vec<usize>,
    progress: Vec<Progress>,
    packed: Packed,
}

impl Packer<'_> {
    fn converted(&self, position: usize) -> Node {
        let Progress::Converted(node) = self.progress[position] else { unreachable!("children are converted first") };
        node
    }

    /// Depth first, with a stack of its own, since a tree may be as deep as it is large.
    fn convert_with_descendants(&mut self, top: usize) -> Result<()> {
        let Trees { trees, ids, comparisons, .. } = self.index.trees;
        let mut stack = vec![top];
        while let Some(&position) = stack.last() {
            match self.progress[position] {
                Progress::Converted(_) => _ = stack.pop(),
                _ if comparisons[position] == Comparison::Leaf => {
                    self.progress[position] = Progress::Converted(self.leaf(position));
                }
                Progress::Open => self.progress[position] = Progress::Converted(self.split(position)?),
                Progress::Unseen => {
                    self.progress[position] = Progress::Open;
                    for child in self.index.children(position)? {
                        let is_ancestor = matches!(self.progress[child], Progress::Open);
                        ensure!(!is_ancestor, Format, "tree {} has a cycle at node {}", trees[child], ids[child]);
                        stack.push(child);
                    }
                }
            }
        }
        Ok(())
    }

    fn leaf(&self, position: usize) -> Node {
        let (first, end) = (self.first_votes[position] as u64, self.first_votes[position + 1] as u64);
        Node::Leaf { votes: first | end << 32 }
    }

    fn split(&mut self, position: usize) -> Result<Node> {
        let trees = self.index.trees;
        let Ok(feature) = u64::try_from(trees.features[position]) else {
            bail!(Format, "a split reads the feature {}", trees.features[position])
        };
        let [yes, no] = self.index.children(position)?.map(|child| self.converted(child));
        let (threshold, missing) = (trees.thresholds[position], trees.missing_is_true[position]);
        let key = float_key(threshold);
        let column = |missing_is_low| Column { feature, missing_key: if missing_is_low { 0 } else { NAN_KEY } };
        let packed = &mut self.packed;
        match trees.comparisons[position] {
            // A missing value is unequal to everything.
            Comparison::Unequal => packed.set(feature, &member_keys(&[threshold], false), no, yes),
            Comparison::Member => packed.set(feature, &member_keys(self.sets[&position], missing), yes, no),
            Comparison::AtMost if key != NAN_KEY => packed.test(column(missing), key, yes, no),
            Comparison::Below if key != NAN_KEY => packed.test(column(missing), key - 1, yes, no),
            Comparison::AtLeast if key != NAN_KEY => packed.test(column(!missing), key - 1, no, yes),
            Comparison::Above if key != NAN_KEY => packed.test(column(!missing), key, no, yes),
            // Equality, or a threshold of NaN, which no value meets.
            _ => packed.set(feature, &member_keys(&[threshold], missing), yes, no),
        }
    }
}

/// The parts of a [`Forest`], as they grow.
#[derive(Default)]
struct Packed {
    thresholds: Vec<u64>,
    links: Vec<Link>,
    columns: Vec<Column>,
    column_numbers: FxHashMap<Column, usize>,
}

impl Packed {
    /// A binary search among sorted keys.
    fn set(&mut self, feature: u64, keys: &[u64], member: Node, other: Node) -> Result<Node> {
        let column = Column { feature, missing_key: NAN_KEY };
        match *keys {
            [] => Ok(other),
            [key] => {
                let from_key_up = self.test(column, key, member, other)?;
                self.test(column, key - 1, other, from_key_up)
            }
            _ => {
                let (lower, upper) = keys.split_at(keys.len() / 2);
                let among_lower = self.set(feature, lower, member, other)?;
                let among_upper = self.set(feature, upper, member, other)?;
                self.test(column, upper[0] - 1, among_lower, among_upper)
            }
        }
    }

    fn test(&mut self, column: Column, threshold: u64, at_most: Node, above: Node) -> Result<Node> {
        let next = self.place(at_most)?;
        self.place(above)?;
        let number = *self.column_numbers.entry(column).or_insert_with(|| {
            self.columns.push(column);
            self.columns.len()
        });
        Ok(Node::Split { threshold, link: Link { keys: (number * LANES) as u32, next } })
    }

    fn place(&mut self, node: Node) -> Result<u32> {
        ensure!(self.links.len() < MOST, Limit, "its trees have too many nodes");
        let position = self.links.len() as u32;
        let (threshold, link) = match node {
            Node::Leaf { votes } => (votes, Link { keys: 0, next: position }),
            Node::Split { threshold, link } => (threshold, link),
        };
        self.thresholds.push(threshold);
        self.links.push(link);
        Ok(position)
    }
}

/// In order, and each once.
fn member_keys(members: &[f64], includes_missing: bool) -> Vec<u64> {
    let present = members.iter().map(|&member| float_key(member)).filter(|&key| key != NAN_KEY);
    let mut keys = Vec::from_iter(present.chain(includes_missing.then_some(NAN_KEY)));
    keys.sort_unstable();
    keys.dedup();
    keys
}
