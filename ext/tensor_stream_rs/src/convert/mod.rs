//! Ruby values to tensors, and back.

#[allow(unsafe_code)]
mod arrays_in;
#[allow(unsafe_code)]
mod arrays_out;
#[allow(unsafe_code)]
mod elements;
mod flonum;

/// Elements converted between two chances for interrupts and other threads.
const STRETCH: usize = 1 << 18;

pub use arrays_in::from_ruby;
pub use arrays_out::to_ruby;
