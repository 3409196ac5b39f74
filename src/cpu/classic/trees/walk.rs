//! Sends rows down the trees, and combines the votes of the leaves that they reach.
//!
//! Each step of a walk waits for the one before, and a branch on a split would often be mispredicted. So several walks
//! go in lockstep, without branches, and a leaf leads to itself until all have arrived.

use super::{Column, Forest, LANES, damaged};
use crate::context::Workers;
use crate::cpu::classic::float_key;
use crate::ensure;
use crate::error::Result;
use crate::tensor::{Buffer, DType, Scratch};

/// A block of rows goes down one tree after another, and its keys should stay in the cache meanwhile.
const BLOCK_KEYS: usize = 8192;

/// Asking whether all have arrived costs about half a step.
const STEPS_BETWEEN_CHECKS: usize = 3;

const WALK_CYCLES: usize = 50;

/// How the votes for one target are combined. Without any, the result is 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Aggregate {
    Sum,
    Min,
    Max,
}

impl Forest<'_> {
    pub fn cycles(&self, rows: usize) -> usize {
        rows.saturating_mul(self.roots.len() * WALK_CYCLES + self.columns.len() * 4)
    }

    /// `x` is `rows` rows of float32 or float64, and `scores` gets as many. Each row's votes are combined in the order
    /// of the trees, so its scores depend on neither the batch nor the threads.
    pub fn predict(
        &self,
        x: &Buffer,
        rows: usize,
        aggregate: Aggregate,
        scores: &mut [f64],
        workers: &Workers,
    ) -> Result<()> {
        if scores.is_empty() {
            return Ok(());
        }
        let (width, targets) = (x.len() / rows, scores.len() / rows);
        if let Some(feature) = self.columns.iter().map(|column| column.feature).max() {
            ensure!(feature < width as u64, Value, "the trees read feature {feature}, but a row has only {width}");
        }
        let table_len = self.table_len();
        let block_rows = (BLOCK_KEYS / table_len).max(1) * LANES;
        workers.for_rows(scores, targets, self.cycles(rows), |first, scores| {
            let mut keys = Scratch::new(block_rows.min(rows).div_ceil(LANES) * table_len)?;
            for (block, scores) in scores.chunks_mut(block_rows * targets).enumerate() {
                for row in 0..scores.len() / targets {
                    let lane = &mut keys[row / LANES * table_len + row % LANES..];
                    self.fill_lane(x, (first + block * block_rows + row) * width, lane);
                }
                self.score_block(&keys, scores, targets, aggregate).ok_or_else(damaged)?;
            }
            Ok(())
        })
    }

    /// Of the keys of [`LANES`] rows.
    fn table_len(&self) -> usize {
        (self.columns.len() + 1) * LANES
    }

    fn fill_lane(&self, x: &Buffer, row_start: usize, lane: &mut [u64]) {
        let key = |value: f64, column: &Column| if value.is_nan() { column.missing_key } else { float_key(value) };
        lane[0] = 0;
        let pairs = lane.iter_mut().step_by(LANES).skip(1).zip(self.columns);
        if x.dtype() == DType::F32 {
            let row = &x.slice::<f32>()[row_start..];
            pairs.for_each(|(out, column)| *out = key(row[column.feature as usize].into(), column));
        } else {
            let row = &x.slice::<f64>()[row_start..];
            pairs.for_each(|(out, column)| *out = key(row[column.feature as usize], column));
        }
    }

    /// This and the methods below give `None` if the forest is damaged.
    fn score_block(&self, keys: &[u64], scores: &mut [f64], targets: usize, aggregate: Aggregate) -> Option<()> {
        if aggregate == Aggregate::Sum {
            scores.fill(0.0);
            return self.walk_block(keys, scores, targets, |score, weight| score + weight);
        }
        // The minimum or maximum of NaN and a weight is the weight.
        scores.fill(f64::NAN);
        self.walk_block(keys, scores, targets, if aggregate == Aggregate::Min { f64::min } else { f64::max })?;
        scores.iter_mut().filter(|score| score.is_nan()).for_each(|score| *score = 0.0);
        Some(())
    }

    fn walk_block(
        &self,
        keys: &[u64],
        scores: &mut [f64],
        targets: usize,
        combine: impl Fn(f64, f64) -> f64,
    ) -> Option<()> {
        let add_votes = |range: u64, scores: &mut [f64]| {
            for vote in self.votes.get(range as u32 as usize..(range >> 32) as usize)? {
                let score = scores.get_mut(vote.target as usize)?;
                *score = combine(*score, vote.weight);
            }
            Some(())
        };
        let table_len = self.table_len();
        let full_tables = scores.len() / (targets * LANES);
        let (grouped, left_over) = scores.split_at_mut(full_tables * LANES * targets);

        // The lanes are rows, in one tree.
        for &root in if full_tables > 0 { self.roots } else { &[] } {
            for number in 0..full_tables {
                let ranges = self.descend::<1>(&keys[number * table_len..][..table_len], [root as usize; LANES])?;
                for (lane, &range) in ranges.iter().enumerate() {
                    add_votes(range, &mut grouped[(number * LANES + lane) * targets..][..targets])?;
                }
            }
        }
        // The lanes are trees, for one row. Spare lanes repeat the last tree.
        for (lane, scores) in left_over.chunks_exact_mut(targets).enumerate() {
            let keys = &keys[full_tables * table_len + lane..];
            for roots in self.roots.chunks(LANES) {
                let tops = std::array::from_fn(|lane| roots[lane.min(roots.len() - 1)] as usize);
                self.descend::<0>(keys, tops)?[..roots.len()].iter().try_for_each(|&range| add_votes(range, scores))?;
            }
        }
        Some(())
    }

    /// The votes of the leaf that each lane reaches from its top. One lane's keys are `STRIDE` after the last's.
    #[inline(never)]
    fn descend<const STRIDE: usize>(&self, keys: &[u64], tops: [usize; LANES]) -> Option<[u64; LANES]> {
        // Slices of one length share their bounds checks.
        let links = self.links;
        let thresholds = self.thresholds.get(..links.len())?;
        let lane_len = keys.len().checked_sub((LANES - 1) * STRIDE)?;
        let mut at = tops;
        for _ in 0..links.len() {
            for _ in 0..STEPS_BETWEEN_CHECKS {
                for lane in 0..LANES {
                    let link = *links.get(at[lane])?;
                    let key = *keys[lane * STRIDE..][..lane_len].get(link.keys as usize)?;
                    at[lane] = link.next as usize + usize::from(key > thresholds[at[lane]]);
                }
            }
            let mut at_splits = 0;
            for &position in &at {
                at_splits |= links.get(position)?.keys;
            }
            if at_splits == 0 {
                return Some(std::array::from_fn(|lane| thresholds[at[lane]]));
            }
        }
        None
    }
}
