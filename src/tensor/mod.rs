//! Element types, shapes, shared storage and checked allocation.

mod buffer;
mod cast;
pub mod compare;
mod dense;
mod dtype;
mod element;
#[allow(unsafe_code)]
pub mod fork;
#[allow(unsafe_code)]
mod machine;
#[allow(unsafe_code)]
pub mod memory;
pub mod shape;
mod view;

pub use buffer::{Buffer, Scratch};
pub use cast::cast_slice;
pub use dense::{Tensor, TensorType};
pub use dtype::DType;
pub use element::{Bool, Element, Number, Text};
pub use half::f16;
pub use shape::Shape;
pub use view::View;
