//! Runs plans: the plan cache, the executor with its branches and loops, and the profile.

mod cache;
mod deferred;
mod executor;
mod look_ahead;
mod looping;
mod prepared;
mod profile;
mod state;
mod tape;

pub use cache::Executable;
pub use prepared::{Data, Prepared};
pub use profile::Profile;
