//! Finds positions over any set of axes. Every kind is a search for the highest rank.

mod rules;
mod search;
#[cfg(test)]
mod tests;

use std::ops::Range;

use crate::context::Workers;
use crate::cpu::simd::ranked::Ranked;
use crate::error::Result;
use crate::ir::Search;
use crate::tensor::Scratch;
use crate::tensor::axes::Matrices;
use rules::{Extreme, NonZero, Rule};
use search::{COLUMNS, NONE};

/// Gives row-major positions within the reduced axes.
#[derive(Clone, Debug)]
pub struct IndexReduction(Matrices);

impl IndexReduction {
    pub fn new(shape: &[usize], reduced: &[bool]) -> Self {
        Self(Matrices::new(shape, reduced))
    }

    pub fn run<T: Ranked>(&self, kind: Search, x: &[T], out: &mut [i64], workers: &Workers) -> Result<()> {
        match kind {
            Search::First | Search::Last => self.run_by(NonZero { last: kind == Search::Last }, x, out, workers),
            _ => {
                let by_magnitude = matches!(kind, Search::AbsMax | Search::AbsMin);
                let reversed = matches!(kind, Search::Min | Search::AbsMin);
                self.run_by(Extreme { by_magnitude, reversed }, x, out, workers)?;
                out.iter_mut().for_each(|position| *position = 0.max(*position));
                Ok(())
            }
        }
    }

    fn run_by<T: Ranked>(&self, rule: impl Rule<T>, x: &[T], out: &mut [i64], workers: &Workers) -> Result<()> {
        if x.is_empty() {
            out.fill(NONE);
            return Ok(());
        }
        let positions = self.0.runs.count() * self.0.len;
        let cycles = if self.0.inner == 1 && self.0.len >= 64 { x.len() / 4 } else { x.len() + 4 * out.len() };
        let (tasks, grain) = (workers.tasks_for(cycles), self.0.inner.min(COLUMNS));
        let parts = if tasks == 1 { 1 } else { (tasks / out.len().div_ceil(grain)).min(positions / 64) };
        if parts <= 1 {
            return workers.for_rows(out, grain, cycles, |first, out| {
                self.search(rule, x, 0..positions, first * grain, out);
                Ok(())
            });
        }
        let mut candidates = Scratch::new(parts * out.len())?;
        workers.for_parts(candidates.chunks_mut(out.len()), &|part, out| {
            self.search(rule, x, part * positions / parts..(part + 1) * positions / parts, 0, out);
            Ok(())
        })?;
        let results = out.len();
        for (result, out) in out.iter_mut().enumerate() {
            let mut best = (rule.floor(), NONE);
            for &position in candidates[result..].iter().step_by(results).filter(|&&position| position != NONE) {
                best = rule.better(best, (rule.rank(x[self.offset(result, position as usize)]), position));
            }
            *out = best.1;
        }
        Ok(())
    }

    fn offset(&self, result: usize, position: usize) -> usize {
        let matrix = self.0.outer.offset(result / self.0.inner) + self.0.runs.offset(position / self.0.len);
        matrix as usize + position % self.0.len * self.0.inner + result % self.0.inner
    }

    /// Searches some of the positions, for the results from number `first` on.
    fn search<T: Ranked>(
        &self,
        rule: impl Rule<T>,
        x: &[T],
        positions: Range<usize>,
        mut first: usize,
        mut out: &mut [i64],
    ) {
        let Matrices { len, inner, .. } = self.0;
        let whole_matrices = positions.len() == len && self.0.runs.0.is_empty();
        if whole_matrices && inner == 1 {
            return search::rows(rule, &x[first * len..], len, out);
        }
        if whole_matrices && inner < 8 && len < 256 {
            for (matrix, out) in x[first * len..].chunks(len * inner).zip(out.chunks_mut(inner)) {
                for (column, out) in out.iter_mut().enumerate() {
                    *out = search::search_short(rule, &matrix[column..], len, inner);
                }
            }
            return;
        }
        let mut ranks = [rule.floor(); COLUMNS];
        while !out.is_empty() {
            let width = out.len().min(inner - first % inner).min(COLUMNS);
            let (ranks, found) = (&mut ranks[..width], out.split_off_mut(..width).expect("it fits"));
            ranks.fill(rule.floor());
            found.fill(NONE);
            let runs = positions.start / len..positions.end.div_ceil(len);
            for step in 0..runs.len() {
                let run = runs.start + rule.visit(step, runs.len());
                let rows = positions.start.max(run * len)..positions.end.min((run + 1) * len);
                search::columns(rule, &x[self.offset(first, rows.start)..], rows, inner, ranks, found);
            }
            first += width;
        }
    }
}
