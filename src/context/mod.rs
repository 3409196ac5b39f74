//! What running code may use: threads, interruption, random streams, variables and the host.

mod claim;
mod float_mode;
mod host;
mod numerics;
#[allow(unsafe_code)]
mod pool;
#[allow(unsafe_code)]
pub mod processor;
pub mod random;
mod variable;
mod workers;

pub use claim::Claim;
pub use float_mode::FloatMode;
pub use host::{Datum, Host, Purpose};
pub use numerics::{Departure, Numerics};
pub use variable::Variable;
pub use workers::Workers;

/// One run's surroundings.
pub struct Context<'a> {
    pub workers: Workers,
    pub numerics: Numerics,
    pub random: random::Sources<'a>,
    pub host: Option<&'a dyn Host>,
    pub loop_limit: u64,
}

impl Context<'_> {
    /// For work that belongs to no session.
    pub fn detached(numerics: Numerics) -> Self {
        Self {
            workers: Workers::new(1),
            numerics,
            random: random::Sources::new(None),
            host: None,
            loop_limit: u64::MAX,
        }
    }
}
