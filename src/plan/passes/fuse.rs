//! Gathers elementwise instructions, and the sums of their results, into expressions.
//!
//! An instruction sinks into the expression of its first user, if they cover the same number of elements. Its result
//! stays in a register unless something outside reads it too. An expression that ends in a sum is then hoisted into an
//! earlier one that sweeps the same memory. Small expressions that follow each other become one.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::members::{Member, assemble, recompute_costs};
use crate::error::Result;
use crate::ir::{Action, Instruction, Phase, StaticTensor};
use crate::plan::Listing;

/// More than this, and an expression's registers outgrow the cache.
const LONGEST: usize = 48;

/// With so many elements, starting the threads is a large part of an expression's time.
const SMALL: RangeInclusive<usize> = 1024..=65_536;

pub fn fuse(listing: &mut Listing) -> Result<()> {
    let mut grouping = Grouping::new(listing);
    (0..listing.instructions.len()).rev().for_each(|position| grouping.sink(position));
    grouping.hoist_sums();
    grouping.join_neighbours();
    let fused = (0..listing.instructions.len()).map(|position| grouping.outcome(position));
    let mut fused = fused.collect::<Result<Vec<_>>>()?.into_iter();
    listing.instructions.retain_mut(|instruction| match fused.next() {
        Some(Outcome::Stays) => true,
        Some(Outcome::Becomes(expression)) => (*instruction = *expression, true).1,
        _ => false,
    });
    Ok(())
}

enum Outcome {
    Stays,
    Becomes(Box<Instruction>),
    Moves,
}

struct Grouping<'a> {
    instructions: &'a [Instruction],
    users: Vec<SmallVec<[u32; 2]>>,
    producers: Vec<Option<u32>>,
    members: Vec<Option<Member<'a>>>,
    /// For each instruction, the position of the group in which it first runs.
    homes: Vec<usize>,
    /// The instructions that run at each position.
    groups: Vec<SmallVec<[usize; 1]>>,
    /// Where else a recomputed instruction runs.
    reruns: Vec<SmallVec<[usize; 2]>>,
    recomputed: Vec<bool>,
    recompute_cost: Vec<u8>,
}

impl<'a> Grouping<'a> {
    fn new(listing: &'a Listing) -> Self {
        let positions = 0..listing.instructions.len();
        Self {
            instructions: &listing.instructions,
            users: listing.users(),
            producers: listing.producers(),
            members: listing.instructions.iter().map(Member::new).collect(),
            homes: positions.clone().collect(),
            groups: positions.clone().map(|position| [position].into()).collect(),
            reruns: vec![SmallVec::new(); positions.len()],
            recomputed: vec![false; positions.len()],
            recompute_cost: recompute_costs(listing),
        }
    }

    fn readers(&self, val: &StaticTensor) -> impl Iterator<Item = usize> {
        self.users[val.id as usize]
            .iter()
            .flat_map(|&user| [self.homes[user as usize]].into_iter().chain(self.reruns[user as usize].iter().copied()))
    }

    /// Whether the group at `position` can merge into the one at `home`: they have equal sizes and places, and are
    /// short enough.
    fn fits(&self, position: usize, home: usize) -> bool {
        let count = |at: usize| self.members[at].map(|member| member.count);
        count(home) == count(position)
            && self.instructions[home].place == self.instructions[position].place
            && self.groups[home].len() + self.groups[position].len() <= LONGEST
    }

    fn sink(&mut self, position: usize) {
        let Some(member) = self.members[position].filter(|member| !member.is_sum()) else { return };
        let mut homes: SmallVec<[usize; 4]> = self.readers(member.result).collect();
        homes.sort_unstable();
        homes.dedup();
        self.recomputed[position] =
            self.recompute_cost[member.result.id as usize] > 0 && homes.iter().all(|&home| self.fits(position, home));
        if !self.recomputed[position] {
            // A lazy instruction with several users stays apart. Fused into one of them, it would force that one to run
            // for the others.
            let lazy = member.instruction.place.phase == Phase::Lazy;
            homes.truncate(usize::from(!lazy || homes.len() == 1));
        }
        if let Some(&first) = homes.first().filter(|&&first| self.fits(position, first)) {
            self.homes[position] = first;
            self.reruns[position] = homes[1..].into();
            self.groups[position].clear();
            homes.iter().for_each(|&home| self.groups[home].push(position));
        }
    }

    fn hoist_sums(&mut self) {
        // The last group that read or wrote all of each value.
        let mut swept_by = FxHashMap::default();
        for position in 0..self.groups.len() {
            let members: Vec<Member> = self.groups[position].iter().filter_map(|&at| self.members[at]).collect();
            let swept =
                || members.iter().flat_map(|it| it.operands().chain([it.result]).filter(|val| val.count() == it.count));
            let can_hoist = members.iter().any(|it| it.is_sum() && it.instruction.place.phase != Phase::Lazy);
            let earlier = swept().filter_map(|val| swept_by.get(&val.id).copied());
            let home =
                earlier.filter(|&home| can_hoist && self.fits(position, home) && self.is_ready(position, home)).max();
            swept_by.extend(swept().map(|val| (val.id, home.unwrap_or(position))));
            let Some(home) = home else { continue };
            for member in std::mem::take(&mut self.groups[position]) {
                self.homes[member] = self.homes[member].min(home);
                if !self.groups[home].contains(&member) {
                    self.groups[home].push(member);
                }
            }
        }
    }

    /// Whether every operand of the group at `position` is available inside the group at `home`.
    fn is_ready(&self, position: usize, home: usize) -> bool {
        let group = &self.groups[position];
        let operands = group.iter().filter_map(|&at| self.members[at]).flat_map(Member::operands);
        operands.filter_map(|operand| self.producers[operand.id as usize]).map(|at| at as usize).all(|producer| {
            let is_term = self.homes[producer] == home && self.members[producer].is_some_and(|it| !it.is_sum());
            self.homes[producer] < home || is_term || group.contains(&producer)
        })
    }

    /// Sinks each small group into the next, if nothing runs between them but reads of a tape. The gradients of a recurrent
    /// cell's gates are such groups.
    fn join_neighbours(&mut self) {
        let mut previous = None;
        for position in 0..self.groups.len() {
            if self.groups[position].is_empty() || matches!(self.instructions[position].action, Action::Recall { .. }) {
                continue;
            }
            if let Some(earlier) = previous.filter(|&earlier| self.can_join(earlier, position)) {
                for member in std::mem::take(&mut self.groups[earlier]) {
                    let places = [&mut self.homes[member]].into_iter().chain(&mut self.reruns[member]);
                    places.filter(|place| **place == earlier).for_each(|place| *place = position);
                    if !self.groups[position].contains(&member) {
                        self.groups[position].push(member);
                    }
                }
            }
            previous = Some(position);
        }
    }

    /// A sum is whole only once its expression has ended, so the earlier group may have none.
    fn can_join(&self, earlier: usize, later: usize) -> bool {
        let is_small = |member: Member| SMALL.contains(&member.count) && member.instruction.place.phase != Phase::Lazy;
        let is_term = |&at: &usize| self.members[at].is_some_and(|member| !member.is_sum());
        self.members[later].is_some_and(is_small)
            && self.fits(earlier, later)
            && self.groups[earlier].iter().all(is_term)
    }

    fn outcome(&self, position: usize) -> Result<Outcome> {
        let mut group = self.groups[position].clone();
        if group.len() < 2 {
            return Ok(if group.is_empty() { Outcome::Moves } else { Outcome::Stays });
        }
        group.sort_unstable();
        let is_kept = |at: usize, member: Member| {
            at == position || (!self.recomputed[at] && self.readers(member.result).any(|home| home != position))
        };
        let members = Vec::from_iter(group.iter().filter_map(|&at| self.members[at].map(|it| (it, is_kept(at, it)))));
        Ok(Outcome::Becomes(Box::new(assemble(&members, &self.instructions[position])?)))
    }
}
