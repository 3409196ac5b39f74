//! Random streams. Seeded ones match Ruby's `Random#rand` bit for bit.

use std::hash::{BuildHasher, RandomState};

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rand_mt::Mt;
use rustc_hash::FxHashMap;

use crate::system::fork::{self, Lock};

/// Which stream an op draws from, and how that stream starts.
#[derive(Debug, Clone, PartialEq)]
pub struct Seed {
    /// Ops that give the same name share a stream.
    pub stream: String,
    /// The seed's magnitude, least significant word first.
    pub words: Vec<u32>,
}

/// Ruby's generator.
#[derive(Clone)]
pub struct RubyRandom(Box<Mt>);

impl RubyRandom {
    pub fn new(words: &[u32]) -> Self {
        Self(Box::new(match words {
            [word] => Mt::new(*word),
            [key @ .., 1] | key => Mt::new_with_key(key.iter().copied()),
        }))
    }

    pub fn rand(&mut self) -> f64 {
        let (high, low) = (self.0.next_u32() >> 5, self.0.next_u32() >> 6);
        (f64::from(high) * f64::from(1 << 26) + f64::from(low)) / (1u64 << 53) as f64
    }
}

/// Seeded streams, by name.
#[derive(Default)]
pub struct Streams {
    named: Lock<FxHashMap<String, RubyRandom>>,
    /// Once it is set, it seeds every draw, whatever stream the op names.
    master: Lock<Option<SmallRng>>,
}

impl Streams {
    pub fn reseed(&self, seed: u64) {
        self.master.with(|master| *master = Some(SmallRng::seed_from_u64(seed)));
    }
}

pub struct Sources<'a> {
    session: Option<&'a Streams>,
    /// For a run that has no session.
    run: Streams,
}

impl<'a> Sources<'a> {
    pub fn new(session: Option<&'a Streams>) -> Self {
        Self { session, run: Streams::default() }
    }

    /// The next draw's seed, if the session has been reseeded.
    pub fn next_seed(&self) -> Option<u64> {
        self.session?.master.with(|master| master.as_mut().map(Rng::next_u64))
    }

    /// Lends the stream to `draw`, which must be brief: other threads and `fork` wait for it.
    pub fn with_stream<R>(&self, seed: &Seed, draw: impl FnOnce(&mut RubyRandom) -> R) -> R {
        let streams = self.session.unwrap_or(&self.run);
        fork::give_way();
        streams.named.with(|all| draw(all.entry(seed.stream.clone()).or_insert_with(|| RubyRandom::new(&seed.words))))
    }
}

/// A seed that no other call gives, in this process or in one forked from it.
pub fn fresh_seed() -> u64 {
    RandomState::new().hash_one((std::process::id(), std::time::Instant::now()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_ruby() {
        assert_eq!(RubyRandom::new(&[1234]).rand(), 0.1915194503788923);
    }
}
