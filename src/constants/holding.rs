//! Brings all of a plan's constants into their forms. For a model's first plan, that is most of the planning.

use super::Constant;
use crate::context::Workers;
use crate::error::Result;
use crate::system::fork::Lock;
use crate::tensor::Buffer;

/// Each may need room for another copy of its weight, and memory would not feed more.
const MOST_AT_ONCE: usize = 4;

/// As [`Constant::hold`], for each.
pub fn hold_all(constants: &[&Constant], workers: &Workers) -> Result<Vec<Buffer>> {
    let unready = Vec::from_iter(constants.iter().filter(|constant| !constant.is_in_form()));
    let elements = unready.iter().map(|constant| constant.count()).sum();
    let tasks = workers.tasks_for(elements).min(unready.len()).min(MOST_AT_ONCE);

    // A form lasts only while something holds it.
    let (waiting, held) = (Lock::new(unready.into_iter()), Lock::new(Vec::new()));
    workers.for_parts(0..tasks, &|_, _| {
        while let Some(constant) = waiting.with(Iterator::next) {
            let buffer = constant.hold()?;
            held.with(|held| held.push(buffer));
        }
        Ok(())
    })?;
    constants.iter().map(|constant| constant.hold()).collect()
}
