//! What every op lowers with: its inputs, its options and the types that were declared for it.

mod attributes;
mod call;
mod declared_types;
mod options;
mod tensor_options;

pub use attributes::{Attribute, Attributes, Literal};
pub use call::{Call, axis_mask, sizes};
pub use declared_types::{conform_result, held_dtype};
pub use options::Options;
pub use tensor_options::settle;
