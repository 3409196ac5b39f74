//! What running code may use: threads, interruption, random streams, variables, other ranks and calls to Ruby.

mod callback;
mod claim;
mod numerics;
pub mod random;
mod sharing;
mod task_queues;
#[allow(unsafe_code)]
mod thread_pool;
mod variable;
mod weight_stream;
mod workers;
pub mod world;

pub use callback::{Callback, Purpose, RuntimeValue};
use claim::Claim;
pub use claim::{Claims, Family, Turn};
pub use numerics::Numerics;
pub use sharing::Sharing;
pub use variable::Variable;
pub use weight_stream::WeightStream;
pub use workers::{TASKS_PER_THREAD, Workers};

/// What the code of one run may use.
pub struct Context<'a> {
    pub workers: Workers,
    pub numerics: Numerics,
    pub random: random::Sources<'a>,
    pub callback: Option<&'a dyn Callback>,
    pub loop_limit: u64,
}

impl Context<'_> {
    /// For work that belongs to no session.
    pub fn detached(numerics: Numerics) -> Self {
        Self {
            workers: Workers::new(1),
            numerics,
            random: random::Sources::new(None),
            callback: None,
            loop_limit: u64::MAX,
        }
    }
}
