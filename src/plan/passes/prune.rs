//! Drops the instructions, and the columns of tapes, that no fetch and no effect needs.

use rustc_hash::FxHashSet;

use crate::ir::{Action, Phase, Purity, Value};
use crate::plan::Listing;

pub fn prune(Listing { instructions, values, levels, .. }: &mut Listing) {
    let (mut needed, mut running, mut columns) =
        (vec![false; values.len()], vec![false; *levels], FxHashSet::default());
    running[0] = true;
    let mut kept = vec![false; instructions.len()];
    for (instruction, kept) in instructions.iter_mut().zip(&mut kept).rev() {
        let place = instruction.place;
        *kept = instruction.purity == Purity::Acts && place.phase != Phase::Lazy && running[place.level as usize];
        instruction.for_each_output(&mut |id| *kept |= needed[id as usize]);
        if !*kept {
            continue;
        }
        match &mut instruction.action {
            Action::Recall { level, column, .. } => drop(columns.insert((*level, *column))),
            Action::Loop(it) => {
                running[it.level as usize] = true;
                let unread = it
                    .recorded
                    .iter_mut()
                    .flatten()
                    .enumerate()
                    .filter(|(column, _)| !columns.contains(&(it.level, *column)));
                unread.for_each(|(_, value)| *value = Value::Nil);
            }
            _ => {}
        }
        instruction.for_each_use(&mut |id| needed[id as usize] = true);
    }
    let mut kept = kept.into_iter();
    instructions.retain(|_| kept.next() == Some(true));
}
