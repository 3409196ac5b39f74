//! Prefetches what the executor will read of the coming steps. Where weights push the plan out of the caches, a small
//! step would otherwise spend most of its time on one miss after another.

use crate::plan::{Code, Plan};
use crate::system::processor::prefetch_start;
use crate::tensor::Buffer;

/// A run that reads fewer bytes of constants leaves its plan in the caches.
const EVICTING_BYTES: usize = 8 << 20;

pub(super) fn is_worthwhile(plan: &Plan) -> bool {
    plan.constant_bytes >= EVICTING_BYTES
}

/// `list` starts with the step that is about to run. Each stage follows pointers that the one before has fetched.
pub(super) fn prefetch_steps(plan: &Plan, list: &[u32], buffers: &[Option<Buffer>]) {
    let step = |ahead: usize| list.get(ahead).map(|&position| &plan.steps[position as usize]);
    if let Some(step) = step(4) {
        prefetch_start(step);
    }
    if let Some(step) = step(3) {
        prefetch_start(&*step.inputs);
        prefetch_start(&*step.outputs);
        prefetch_start(&*step.release);
        match &step.code {
            Code::Kernel(run) | Code::InPlace(run) => prefetch_start(&**run),
            Code::Deferred(_) => prefetch_start(&*step.instruction),
            _ => {}
        }
    }
    if let Some(step) = step(2) {
        step.inputs.iter().flat_map(|&slot| &buffers[slot as usize]).for_each(Buffer::prefetch_header);
        if let Code::Deferred(_) = step.code {
            prefetch_start(&*step.instruction.inputs);
        }
    }
}
