//! Which run, if any, the current fiber is inside. Ruby gets control during a run in its callbacks and in trap handlers.

use magnus::{Ruby, Value};
use tensor_stream_core::context::Family;

use crate::errors::Outcome;

/// A fiber-local variable, as fibers share a native thread.
const KEY: &str = "tensor_stream_rs_family";

pub fn current(ruby: &Ruby) -> Outcome<Option<Family>> {
    Ok(ruby.thread_current().local_aref::<_, Option<u64>>(KEY)?.map(Family))
}

/// Runs `work` with a family of runs. Any run that Ruby starts meanwhile belongs to it, and shares its claims.
pub fn around<T>(ruby: &Ruby, work: impl FnOnce(Family) -> Outcome<T>) -> Outcome<T> {
    if let Some(family) = current(ruby)? {
        return work(family);
    }
    let family = Family::fresh();
    ruby.thread_current().local_aset(KEY, family.0)?;
    let outcome = work(family);
    ruby.thread_current().local_aset(KEY, None::<Value>)?;
    outcome
}
