//! Ruby values to tensors, and back.

mod arrays_in;
mod arrays_out;
mod elements;
mod pace;

pub use arrays_in::from_ruby;
pub use arrays_out::to_ruby;
