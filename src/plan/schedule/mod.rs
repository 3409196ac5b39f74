//! Turns a listing into steps: each value gets a slot, and each instruction the code that runs it.

mod buffers;
mod code;
mod explain;
mod scalar_loop;
mod step;
mod steps;

pub use buffers::assign_slots;
pub use code::Code;
pub use explain::Description;
pub use step::{Lists, ScalarLoop, Slot, Step};
pub use steps::schedule;
