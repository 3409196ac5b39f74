//! How much of some work was shared between threads, for profiles.

use std::time::Duration;

#[derive(Clone, Copy, Default)]
pub struct Sharing {
    /// The time for which there were several tasks.
    pub time: Duration,
    /// The fewest tasks that any of that work was cut into.
    pub fewest_tasks: Option<usize>,
}

impl Sharing {
    pub fn add(&mut self, other: Self) {
        self.time += other.time;
        self.fewest_tasks = self.fewest_tasks.into_iter().chain(other.fewest_tasks).min();
    }
}
