//! Element types, shapes, shared storage and checked allocation.

mod allocation;
mod buffer;
mod cast;
pub mod compare;
mod dense;
mod dtype;
mod element;
pub mod fork;
mod machine;
pub mod memory;
pub mod shape;
#[allow(unsafe_code)]
mod system;
mod view;

pub use allocation::CACHE_LINE;
pub use buffer::{Buffer, Scratch};
pub use cast::cast_slice;
pub use dense::{Tensor, TensorType};
pub use dtype::DType;
pub use element::{Bool, Element, Number, Text};
pub use half::f16;
pub use shape::Shape;
pub use view::View;
