//! Gives each value a slot, by liveness.
//!
//! Small results stay in their slots from run to run, and values that are never alive together share one. Large
//! results go back to the recycler after their last use, as do values that share a variable's or a caller's storage.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::step::Slot;
use crate::builder::ValueInfo;
use crate::constants::{Weight, hold_all};
use crate::context::Workers;
use crate::error::Result;
use crate::ir::{Action, Instruction, Phase, Value};
use crate::plan::Listing;
use crate::tensor::{Buffer, memory};

const TO_THE_END: usize = usize::MAX;

#[derive(Default)]
pub struct Assignment {
    pub slots: Vec<u32>,
    pub buffer_slots: usize,
    pub data_slots: usize,
    pub constants: Vec<(u32, Buffer)>,
    pub weights: Vec<Arc<Weight>>,
    /// For each instruction, the slots to empty once it has run.
    pub releases: Vec<Vec<Slot>>,
    pub leftovers: Vec<Slot>,
    pub peak_bytes: usize,
}

/// Liveness: for each value, the position of the instruction of its own level after which it is dead.
fn last_uses(
    instructions: &[Instruction],
    values: &[ValueInfo],
    levels: usize,
    fetches: &[Value],
) -> Vec<Option<usize>> {
    let mut last = vec![None; values.len()];
    fetches.iter().for_each(|fetch| fetch.for_each_id(&mut |id| last[id as usize] = Some(TO_THE_END)));
    let (mut loop_at, mut horizon) = (vec![None; levels], vec![0; instructions.len()]);
    for (position, instruction) in instructions.iter().enumerate().rev() {
        // A lazy instruction may run as late as its last user, which extends the lives of its inputs.
        horizon[position] = position;
        if instruction.place.phase == Phase::Lazy {
            instruction
                .for_each_output(&mut |id| horizon[position] = horizon[position].max(last[id as usize].unwrap_or(0)));
            // Whenever it runs it writes all of its outputs, so they all stay live until then.
            instruction.for_each_output(&mut |id| last[id as usize] = Some(horizon[position]));
        }
        if let Action::Loop(it) = &instruction.action {
            loop_at[it.level as usize] = Some(position);
        }
        instruction.for_each_use(&mut |id| {
            let mut around =
                std::iter::successors(Some(position), |&at| loop_at[instructions[at].place.level as usize]);
            let user = around.find(|&at| instructions[at].place.level == values[id as usize].level);
            last[id as usize] = last[id as usize].max(Some(user.map_or(TO_THE_END, |at| horizon[at])));
        });
    }
    last
}

pub fn assign_slots(listing: &Listing, reuse: bool, workers: &Workers) -> Result<Assignment> {
    let Listing { instructions, values, levels, feeds, fetches } = listing;
    let last = last_uses(instructions, values, *levels, fetches);
    let mut it = Assignment {
        slots: vec![u32::MAX; values.len()],
        releases: vec![Vec::new(); instructions.len()],
        ..Default::default()
    };
    let used = values.iter().enumerate().filter(|&(id, _)| last[id].is_some());
    let (ids, constants): (Vec<_>, Vec<_>) = used.filter_map(|(id, info)| Some((id, info.constant.as_ref()?))).unzip();
    for (id, buffer) in ids.into_iter().zip(hold_all(&constants, workers)?) {
        let slot = it.fresh(id, &values[id]);
        it.constants.push((slot.number(), buffer));
    }
    it.weights = constants.iter().filter_map(|constant| constant.weight().cloned()).collect();
    let pass_through = |it: &mut Assignment, id: u32, end: usize| {
        let slot = it.fresh(id as usize, &values[id as usize]);
        it.releases.get_mut(end).unwrap_or(&mut it.leftovers).push(slot);
    };
    feeds.iter().for_each(|feed| {
        feed.for_each_id(&mut |id| pass_through(&mut it, id, last[id as usize].unwrap_or(TO_THE_END)))
    });

    let (mut free, mut ending, mut live) =
        (FxHashMap::<_, Vec<u32>>::default(), vec![Vec::new(); instructions.len()], 0usize);
    for (position, instruction) in instructions.iter().enumerate() {
        let computes = instruction.primitive().is_some();
        instruction.for_each_output(&mut |id| {
            let (info, end) = (&values[id as usize], last[id as usize].unwrap_or(position));
            let stays = instruction.primitive().is_some_and(|it| !it.replaces_its_output())
                && info.bytes() < memory::LARGE
                && info.storage.is_some_and(|it| it.0 != crate::tensor::DType::Text);
            let is_token = info.storage.is_none() && matches!(instruction.action, Action::Join | Action::Effect(_));
            match free.get_mut(&(info.level, info.storage)).filter(|_| stays).and_then(Vec::pop) {
                Some(slot) => it.slots[id as usize] = slot,
                None if stays || is_token => drop(it.fresh(id as usize, info)),
                None => pass_through(&mut it, id, end),
            }
            if computes {
                live = live.saturating_add(info.bytes());
                ending.get_mut(end).into_iter().for_each(|ending| ending.push((id as usize, stays && reuse)));
            }
        });
        it.peak_bytes = it.peak_bytes.max(live);
        for &(id, shared) in &ending[position] {
            live = live.saturating_sub(values[id].bytes());
            free.entry((values[id].level, values[id].storage)).or_default().extend(shared.then_some(it.slots[id]));
        }
        if let Action::Loop(body) = &instruction.action {
            let parameters = body.variables.iter().chain(&body.rows).chain([&body.recalled]);
            parameters.for_each(|parameter| parameter.for_each_id(&mut |id| pass_through(&mut it, id, position)));
        }
    }
    Ok(it)
}

impl Assignment {
    fn fresh(&mut self, id: usize, info: &ValueInfo) -> Slot {
        let count = if info.storage.is_some() { &mut self.buffer_slots } else { &mut self.data_slots };
        self.slots[id] = *count as u32;
        *count += 1;
        if info.storage.is_some() { Slot::Buffer(self.slots[id]) } else { Slot::Dynamic(self.slots[id]) }
    }
}
