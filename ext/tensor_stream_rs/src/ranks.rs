//! Joining and leaving an MPI job.

use std::time::Duration;

use magnus::{Error, RModule, Ruby, function, prelude::*};
use tensor_stream_core::context::{Workers, world};

use crate::background;
use crate::errors::boundary;

/// This process's rank, and the number of ranks.
fn join(ruby: &Ruby, library: String) -> Result<(usize, usize), Error> {
    let place = move || world::join(&library).map(|world| (world.rank, world.size));
    boundary(ruby, || Ok(background::detached(ruby, place)??))
}

fn leave(ruby: &Ruby) -> Result<(), Error> {
    boundary(ruby, || Ok(background::stoppable(ruby, |cancelled| world::leave(&Workers::cancellable(1, cancelled)))??))
}

fn set_timeout(seconds: f64) {
    world::set_timeout(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
}

pub fn define(native: RModule) -> Result<(), Error> {
    native.define_singleton_method("launched?", function!(world::is_launched, 0))?;
    native.define_singleton_method("join_ranks", function!(join, 1))?;
    native.define_singleton_method("leave_ranks", function!(leave, 0))?;
    native.define_singleton_method("ranks_failed?", function!(world::has_failed, 0))?;
    native.define_singleton_method("rank_timeout=", function!(set_timeout, 1))
}
