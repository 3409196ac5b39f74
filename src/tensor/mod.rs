//! Element types, shapes, shared storage and checked allocation.

mod allocation;
pub mod axes;
mod buffer;
mod cast;
pub mod compare;
mod dense;
mod dtype;
mod element;
pub mod integers;
pub mod memory;
#[allow(unsafe_code)]
mod prefix;
mod scratch;
pub mod shape;
mod view;

pub use buffer::Buffer;
pub use cast::cast_slice;
pub use dense::{Tensor, TensorType};
pub use dtype::DType;
pub use element::{Bool, Element, Number, Text};
pub use half::f16;
pub use scratch::Scratch;
pub use shape::Shape;
pub use view::View;
